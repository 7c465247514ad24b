/*
 * worker.h
 *		A pivot's half in a parallel worker.
 */
#ifndef ETL_WORKER_H
#define ETL_WORKER_H

#include "core/reducer.h"
#include "pivot/grid.h"

extern PartialReducer *pivot_worker_create(List *description);
extern void pivot_worker_merge(Grid *grid, const bytea *chunk);

#endif /* ETL_WORKER_H */
