/*
 * partial_scan.h
 *		The plan node that runs a reducer below a Gather.
 */
#ifndef ETL_PARTIAL_SCAN_H
#define ETL_PARTIAL_SCAN_H

#include "nodes/execnodes.h"
#include "nodes/plannodes.h"

#include "core/reducer.h"

extern void partial_scan_register(PartialReducerFactory factory);
extern void partial_scan_add(Plan *gather, List *columns, List *description, Expr *chunk);
extern bool partial_scan_insert(PlannedStmt *statement, int ncolumns, Reducer *reducer);
extern const bytea *partial_scan_chunk(TupleTableSlot *slot);
extern void partial_scan_set_consumer(PlanState *gather, Consumer *consumer);

#endif /* ETL_PARTIAL_SCAN_H */
