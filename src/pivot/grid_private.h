/*
 * grid_private.h
 *		What the files that make up the grid share.
 */
#ifndef ETL_GRID_PRIVATE_H
#define ETL_GRID_PRIVATE_H

#include "pivot/grid.h"

/* grid.c */
extern bool grid_find_rows(Grid *grid, const Batch *batch, int32 *rows);
extern COMPAT_NORETURN void grid_report_conflict(const Grid *grid, const Row *key, int slot,
												 int aggregate);

/* grid_records.c */
extern void grid_begin_record(Grid *grid, const Row *key);
extern void grid_send_record(Grid *grid, uint32 hash);

static inline const CellLayout *
layout_of(const Grid *grid, int slot)
{
	return slot == EXTRAS_SLOT ? &grid->spec->extras : &grid->spec->cells;
}

static inline char **
block_of(const Grid *grid, int row, int slot)
{
	return &grid->blocks[(Size) ((uint32) row / GRID_BLOCK_ROWS) * grid->block_stride + slot -
						 EXTRAS_SLOT];
}

static inline char *
cell_at(Grid *grid, int row, int slot, Size size)
{
	char **block = block_of(grid, row, slot);

	if (unlikely(*block == NULL))
		*block = slab_allocate(&grid->slab, GRID_BLOCK_ROWS * size, grid->memory);
	return *block + (uint32) row % GRID_BLOCK_ROWS * size;
}

static inline void
grid_add_to_record(Grid *grid, int16 slot, const char *cell)
{
	if (cell == NULL || cell_is_empty(layout_of(grid, slot), cell))
		return;
	bytes_write(&grid->record, &slot, sizeof(slot));
	cell_write(layout_of(grid, slot), cell, &grid->record);
}

#endif /* ETL_GRID_PRIVATE_H */
