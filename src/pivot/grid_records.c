/*
 * grid_records.c
 *		Moving cells out of a grid, and into it, as records.
 *
 * A record is a row key with some of its cells:
 *
 *		length, key, (slot, cell)..., END_OF_RECORD
 *
 * Merging all the records of a key, in any order, gives its row.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "core/prefetch.h"
#include "pivot/grid_private.h"

#define END_OF_RECORD NO_SLOT

void
grid_begin_record(Grid *grid, const Row *key)
{
	grid->record.len = sizeof(uint32);
	key_write(grid->keys, key, &grid->record);
}

void
grid_send_record(Grid *grid, uint32 hash)
{
	const int16 end = END_OF_RECORD;
	uint32 length = grid->record.len + sizeof(end);

	bytes_write(&grid->record, &end, sizeof(end));
	memcpy(grid->record.data, &length, sizeof(length));
	grid->overflow(grid->overflow_arg, hash, &grid->record);
}

/* Incoming cells wait here, in grid->loose_cells, while their own are fetched. */
typedef struct Merges
{
	int count;
	struct
	{
		char *cell;
		int row;
		int slot;
	} waiting[BATCH_ROWS];
} Merges;

static inline char *
loose_cell(const Grid *grid, int index)
{
	return grid->loose_cells + (Size) index * (grid->spec->cells.size + grid->spec->extras.size);
}

static void
finish_merges(Grid *grid, Merges *merges)
{
	for (int i = 0; i < merges->count; i++)
	{
		int slot = merges->waiting[i].slot;
		int conflict = cell_merge(layout_of(grid, slot), merges->waiting[i].cell,
								  loose_cell(grid, i), grid->memory);

		if (unlikely(conflict != NO_CONFLICT))
		{
			Row key = key_table_key(grid->keys, merges->waiting[i].row);

			grid_report_conflict(grid, &key, slot, conflict);
		}
	}
	merges->count = 0;
}

/* Read a record's cells into its row or, without one, into the outgoing record. */
static void
merge_cells(Grid *grid, char *cursor, int row, const int *slots, Merges *merges)
{
	int16 slot;

	for (bytes_read(&cursor, &slot, sizeof(slot)); slot != END_OF_RECORD;
		 bytes_read(&cursor, &slot, sizeof(slot)))
	{
		const CellLayout *layout = layout_of(grid, slot);
		char *incoming = loose_cell(grid, merges->count);

		cell_read(layout, &cursor, incoming);
		if (slots != NULL && slot != EXTRAS_SLOT)
			slot = slots[slot];
		if (slot == NO_SLOT)
			continue;
		if (row == NO_KEY)
		{
			grid_add_to_record(grid, slot, incoming);
			continue;
		}
		merges->waiting[merges->count].cell = cell_at(grid, row, slot, layout->size);
		merges->waiting[merges->count].row = row;
		merges->waiting[merges->count].slot = slot;
		prefetch(merges->waiting[merges->count].cell);
		if (++merges->count == BATCH_ROWS)
			finish_merges(grid, merges);
	}
}

/* Take in records.  "slots" translates another grid's slots, or is NULL. */
void
grid_merge(Grid *grid, char *records, const char *end, const int *slots)
{
	MemoryContext caller = MemoryContextSwitchTo(grid->scratch);
	Batch *keys = &grid->record_keys->batch;
	char *cells[BATCH_ROWS];
	int32 rows[BATCH_ROWS];
	Merges merges;

	merges.count = 0;
	while (records < end)
	{
		int count = 0;

		for (; count < grid->record_keys->capacity && records < end; count++)
		{
			uint32 length;

			cells[count] = records;
			bytes_read(&cells[count], &length, sizeof(length));
			key_read(grid->keys, &cells[count], &keys->rows[count]);
			records += length;
		}
		keys->nrows = count;
		grid_find_rows(grid, keys, rows);
		for (int i = 0; i < count; i++)
		{
			if (rows[i] == NO_KEY)
				grid_begin_record(grid, &keys->rows[i]);
			merge_cells(grid, cells[i], rows[i], slots, &merges);
			if (rows[i] == NO_KEY)
				grid_send_record(grid, key_table_hash(grid->keys, &keys->rows[i]));
		}
	}
	finish_merges(grid, &merges);
	MemoryContextSwitchTo(caller);
	MemoryContextReset(grid->scratch);
}

/*
 * Send the next block of rows away as records.  Returns false when all have
 * gone and the grid is empty.  Add nothing before then.
 */
bool
grid_drain_block(Grid *grid)
{
	MemoryContext caller = MemoryContextSwitchTo(grid->scratch);
	int end = Min(grid->ndrained + GRID_BLOCK_ROWS, grid->keys->count);
	int16 *slots = palloc_array(int16, grid->names->nslots + 1);
	const char **blocks = palloc_array(const char *, grid->names->nslots + 1);
	int nblocks = 0;

	CHECK_FOR_INTERRUPTS();
	for (int slot = EXTRAS_SLOT; slot < grid->names->nslots && end > 0; slot++)
	{
		const char *block = slot != NO_SLOT ? grid_cells(grid, grid->ndrained, slot) : NULL;

		if (block == NULL)
			continue;
		for (int i = 0; i < GRID_BLOCK_ROWS * layout_of(grid, slot)->size; i += CACHE_LINE_BYTES)
			prefetch(block + i);
		slots[nblocks] = slot;
		blocks[nblocks++] = block;
	}
	for (Size offset = 0; grid->ndrained < end; grid->ndrained++, offset++)
	{
		Row key = key_table_key(grid->keys, grid->ndrained);

		grid_begin_record(grid, &key);
		for (int i = 0; i < nblocks; i++)
			grid_add_to_record(grid, slots[i],
							   blocks[i] + offset * layout_of(grid, slots[i])->size);
		grid_send_record(grid, key_table_hash(grid->keys, &key));
	}
	MemoryContextSwitchTo(caller);
	MemoryContextReset(grid->scratch);
	if (grid->ndrained < grid->keys->count)
		return true;
	grid_clear(grid);
	return false;
}
