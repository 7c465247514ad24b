/*
 * function.h
 *		Telling our own SQL functions, and standing in for a call of one.
 */
#ifndef ETL_FUNCTION_H
#define ETL_FUNCTION_H

#include "nodes/parsenodes.h"

extern bool is_etl_function(Oid function, const char *name);
extern void function_check_execute(Oid function, ObjectType kind);

#endif /* ETL_FUNCTION_H */
