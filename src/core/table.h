/*
 * table.h
 *		Finding a table that a caller names, and looking at its definition.
 */
#ifndef ETL_TABLE_H
#define ETL_TABLE_H

#include "core/shape.h"

extern Oid table_find(const RangeVar *name);
extern Shape *table_shape(Oid table);
extern Oid table_unique_index(Oid table, const Shape *shape, const List *columns);
extern char *table_sql_name(Oid table);

#endif /* ETL_TABLE_H */
