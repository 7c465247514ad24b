/*
 * spill.h
 *		A grid that goes to disk when it outgrows its memory.
 */
#ifndef ETL_SPILL_H
#define ETL_SPILL_H

#include "utils/logtape.h"

#include "pivot/grid.h"

typedef struct Spill
{
	Grid *grid;
	Size limit; /* the grid's, except for keys that no partitioning can tell apart */
	MemoryContext memory;
	LogicalTapeSet *tapes; /* NULL until something spills */
	int npartitions;
	LogicalTape **partitions; /* those being written; each NULL until used */
	int depth;				  /* how often the records in hand have been partitioned */
	bool drained;			  /* so the grid's keys may have records on disk too */
	List *waiting;
} Spill;

extern Spill *spill_create(const GridSpec *spec);
extern void spill_if_overfull(Spill *spill);
extern void spill_end_input(Spill *spill);
extern bool spill_load_next(Spill *spill);
extern void spill_start_afresh(Spill *spill);
extern int64 spill_close(Spill *spill);

#endif /* ETL_SPILL_H */
