/*
 * kept_statements.h
 *		The statements that go with a key probe, whose plans suit any number of rows.
 */
#ifndef ETL_KEPT_STATEMENTS_H
#define ETL_KEPT_STATEMENTS_H

#include "core/spool.h"
#include "output/output.h"

extern void check_rights_to_read(const Destination *destination, const char *sql);
extern bool update_through_index(const Destination *destination, const char *sql, Spool *rows,
								 int64 *count);

#endif /* ETL_KEPT_STATEMENTS_H */
