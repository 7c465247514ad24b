/*
 * table_ddl.h
 *		Creating and widening tables.
 */
#ifndef ETL_TABLE_DDL_H
#define ETL_TABLE_DDL_H

#include "core/shape.h"

extern Oid table_find_or_create(const RangeVar *name, const Shape *shape, const List *primary_key,
								bool *created);
extern int table_add_missing_columns(Oid table, const Shape *shape);
extern char *column_definition_sql(const Column *column);

#endif /* ETL_TABLE_DDL_H */
