/*
 * group_result.h
 *		The values of etl.pivot_agg and etl.pivot_jsonb.
 *
 * Neither changes the group, so both work as window functions.
 */
#ifndef ETL_GROUP_RESULT_H
#define ETL_GROUP_RESULT_H

#include "pivot/group.h"

/* "*cache" starts as NULL, and is kept in "memory" for the call's other groups. */
extern Datum group_as_row(const CellGroup *group, Oid row_type, void **cache, MemoryContext memory);
extern Datum group_as_jsonb(const CellGroup *group, void **cache, MemoryContext memory);

#endif /* ETL_GROUP_RESULT_H */
