/*
 * aggregate_call.h
 *		Which calls of aggregates cells can do the work of, and from what input.
 */
#ifndef ETL_AGGREGATE_CALL_H
#define ETL_AGGREGATE_CALL_H

#include "pivot/group.h"

/* A call of etl.pivot_agg or etl.pivot_jsonb, taken apart. */
typedef struct PivotCall
{
	GroupKind kind;
	Node *name;
	Node *value;
	Oid row_type; /* InvalidOid for etl.pivot_jsonb */
} PivotCall;

extern bool reduction_of_call(const Aggref *call, Reduction *reduction);
extern Node *reduced_argument(const Aggref *call);
extern bool pivot_of_call(const Aggref *call, PivotCall *pivot);
extern bool call_is_pivot(const Aggref *call);

#endif /* ETL_AGGREGATE_CALL_H */
