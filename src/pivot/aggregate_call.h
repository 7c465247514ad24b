/*
 * aggregate_call.h
 *		Which calls of aggregates cells can do the work of, and from what input.
 */
#ifndef ETL_AGGREGATE_CALL_H
#define ETL_AGGREGATE_CALL_H

#include "pivot/group.h"

extern bool reduction_of_call(const Aggref *call, Reduction *reduction);
extern Node *reduced_argument(const Aggref *call);
extern bool group_kind_of_call(const Aggref *call, GroupKind *kind, Node **name, Node **value);
extern bool call_is_pivot(const Aggref *call);
extern bool call_makes_row(const Aggref *call);

#endif /* ETL_AGGREGATE_CALL_H */
