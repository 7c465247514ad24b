/*
 * execute.h
 *		Running one statement that we wrote ourselves.
 */
#ifndef ETL_EXECUTE_H
#define ETL_EXECUTE_H

#include "utils/snapshot.h"

extern void push_statement_snapshot(void);
extern uint64 execute_sql(const char *sql);
extern uint64 execute_in_snapshot(const char *sql, Snapshot snapshot, Snapshot crosscheck);

#endif /* ETL_EXECUTE_H */
