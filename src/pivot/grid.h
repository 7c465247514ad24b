/*
 * grid.h
 *		The cells of a pivot, as far as they fit in memory.
 */
#ifndef ETL_GRID_H
#define ETL_GRID_H

#include "pivot/cell.h"
#include "pivot/name_table.h"
#include "pivot/slab.h"

/* The cells of one slot lie side by side for this many row keys. */
#define GRID_BLOCK_ROWS 128

/* The slot of the extras, which belong to a whole row. */
#define EXTRAS_SLOT (-2)

/* An input row holds the row keys, then the name keys, then anything else. */
typedef struct GridSpec
{
	Shape *input;
	int nkeys;
	int nnames;
	CellLayout cells;
	CellLayout extras;
	NameRules rules;

	/* For input that a query has grouped already; else NO_COLUMN. */
	int weight;		/* a bigint: the rows that this one stands for */
	int is_extras;	/* a boolean: it holds extras, not a cell */
	bool is_strict; /* a weight above one is a conflict */
} GridSpec;

/* Takes the record of a row key that the grid has no room for. */
typedef void (*GridOverflow)(void *arg, uint32 hash, const StringInfoData *record);

typedef struct Grid
{
	const GridSpec *spec;
	NameTable *names;
	KeyTable *keys;
	MemoryContext memory;  /* keys and cells */
	MemoryContext scratch; /* reset after each call */
	Size limit;
	bool is_full; /* no further row key is admitted until the grid is cleared */
	int ndrained;

	char **blocks; /* block_stride for each block of rows; NULL until used */
	int block_capacity;
	int block_stride;
	Slab slab;

	GridOverflow overflow;
	void *overflow_arg;
	StringInfoData record;	  /* the one being sent */
	BatchBuffer *record_keys; /* of those being merged */
	char *loose_cells;		  /* for the rows of a batch that were not admitted */
} Grid;

extern List *grid_spec_describe(const GridSpec *spec);
extern GridSpec *grid_spec_restore(const List *description);

extern Grid *grid_create(const GridSpec *spec, GridOverflow overflow, void *arg);
extern void grid_add(Grid *grid, const Batch *batch);
extern void grid_merge(Grid *grid, char *records, const char *end, const int *slots);
extern bool grid_is_overfull(const Grid *grid);
extern bool grid_drain_block(Grid *grid);
extern void grid_clear(Grid *grid);
extern const char *grid_cells(const Grid *grid, int row, int slot);

#endif /* ETL_GRID_H */
