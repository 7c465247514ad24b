/*
 * grid.c
 *		The cells of a pivot, as far as they fit in memory.
 *
 * Row keys and name keys are both numbered as they turn up, so a cell is found
 * by arithmetic.  Cells are allocated in blocks for one slot and a run of row
 * keys: a new name costs nothing for the rows that never use it.
 *
 * Once the grid is nearly full, rows with new keys leave at once, as records.
 * The keys that it has can still outgrow the limit, and then the owner must
 * drain it.
 */
#include "postgres.h"

#include "executor/nodeHash.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "storage/shmem.h"
#include "utils/memutils.h"

#include "core/names.h"
#include "pivot/grid_private.h"

#define MAX_ROW_KEYS (1 << 29)
#define FIRST_STRIDE 16

/* Below this, spilling would cost more memory than it saves. */
#define MIN_MEMORY ((Size) 256 * 1024)

/* The cell of a row, followed by those of the rest of its block; NULL if all are empty. */
const char *
grid_cells(const Grid *grid, int row, int slot)
{
	const char *block = slot - EXTRAS_SLOT < grid->block_stride ? *block_of(grid, row, slot) : NULL;

	return block ? block + (Size) (row % GRID_BLOCK_ROWS) * layout_of(grid, slot)->size : NULL;
}

/* Give every row key and every slot a place in the directory of blocks. */
static void
cover_all_cells(Grid *grid)
{
	int capacity = Max(grid->block_capacity, 1);
	int stride = Max(grid->block_stride, FIRST_STRIDE);
	char **blocks;

	while ((int64) capacity * GRID_BLOCK_ROWS < grid->keys->count)
		capacity *= 2;
	while (stride < grid->names->nslots - EXTRAS_SLOT)
		stride *= 2;
	if (capacity == grid->block_capacity && stride == grid->block_stride)
		return;

	blocks = MemoryContextAllocExtended(grid->memory, sizeof(char *) * capacity * stride,
										MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);
	for (Size i = 0; i < grid->block_capacity; i++)
		memcpy(blocks + i * stride, grid->blocks + i * grid->block_stride,
			   grid->block_stride * sizeof(char *));
	if (grid->blocks != NULL)
		pfree(grid->blocks);
	grid->blocks = blocks;
	grid->block_capacity = capacity;
	grid->block_stride = stride;
}

void
grid_clear(Grid *grid)
{
	MemoryContextReset(grid->memory);
	key_table_start_afresh(grid->keys);
	grid->blocks = NULL;
	grid->slab = (Slab){0};
	grid->block_capacity = grid->block_stride = grid->ndrained = 0;
	grid->is_full = false;
}

Grid *
grid_create(const GridSpec *spec, GridOverflow overflow, void *arg)
{
	Grid *grid = palloc0(sizeof(Grid));
	Shape *name_shape = shape_create();
	Size limit = get_hash_memory_limit();

	for (int i = 0; i < spec->nnames; i++)
		shape_add_copy(name_shape, &spec->input->columns[spec->nkeys + i]);

	/* A quarter is left for the buffers of spill files. */
	grid->limit = Max(limit - limit / 4, MIN_MEMORY);
	grid->spec = spec;
	grid->memory = AllocSetContextCreate(
		CurrentMemoryContext, "etl pivot cells", 0, ALLOCSET_DEFAULT_INITSIZE,
		Min(pg_prevpower2_size_t(grid->limit / 16), (Size) ALLOCSET_DEFAULT_MAXSIZE));
	grid->scratch =
		AllocSetContextCreate(CurrentMemoryContext, "etl pivot scratch", ALLOCSET_DEFAULT_SIZES);
	grid->names = name_table_create(name_shape, &spec->rules);
	grid->keys = key_table_create(spec->input->columns, spec->nkeys, KEYS_BY_TYPE, grid->memory);
	grid->overflow = overflow;
	grid->overflow_arg = arg;
	grid->loose_cells = palloc(mul_size(BATCH_ROWS, spec->cells.size + spec->extras.size));
	grid->record_keys = batch_buffer_create(spec->nkeys);
	initStringInfo(&grid->record);
	return grid;
}

/* One block of rows must always fit, or no pass would get anywhere. */
static Size
memory_used(const Grid *grid)
{
	Size one_block = (Size) grid->names->nslots * GRID_BLOCK_ROWS * grid->spec->cells.size;
	Size allocated = grid->memory->mem_allocated;

	return allocated - Min(allocated, one_block);
}

bool
grid_is_overfull(const Grid *grid)
{
	return grid->keys->count > 1 && memory_used(grid) > grid->limit;
}

static void
check_for_room(Grid *grid)
{
	grid->is_full |= grid->keys->count >= MAX_ROW_KEYS ||
					 (grid->keys->count > 0 && memory_used(grid) > grid->limit - grid->limit / 4);
}

void
grid_report_conflict(const Grid *grid, const Row *key, int slot, int aggregate)
{
	const GridSpec *spec = grid->spec;
	const NameTable *names = grid->names;
	const char *row = spec->nkeys == 0
						  ? "the only row"
						  : psprintf("row %s", row_for_message(spec->input, key, 0, spec->nkeys));

	if (slot == EXTRAS_SLOT)
		ereport(
			ERROR,
			(errcode(ERRCODE_CARDINALITY_VIOLATION),
			 errmsg("extra column \"%s\" has more than one value in %s",
					spec->input->columns[spec->extras.aggregates[aggregate].argument].name, row),
			 errhint("Move it to row_keys, or choose a value with an aggregate such as max.")));
	ereport(ERROR,
			(errcode(ERRCODE_CARDINALITY_VIOLATION),
			 errmsg("more than one value for the cell of %s and key %s", row,
					row_for_message(names->shape, &names->keys[names->slots[slot].key].key, 0,
									spec->nnames)),
			 errhint("Combine the values with an aggregate in values_from, such as sum or max, or "
					 "add to row_keys the column that tells the rows apart.")));
}

/* Each key's row, or NO_KEY where there is no room for it.  Returns whether all have one. */
bool
grid_find_rows(Grid *grid, const Batch *batch, int32 *rows)
{
	bool all_admitted = true;

	check_for_room(grid);
	key_table_find_rows(grid->keys, batch, 0, rows);
	for (int i = 0; i < batch->nrows; i++)
	{
		uint32 hash;

		if (likely(rows[i] != NO_KEY))
			continue;
		if (grid->is_full)
		{
			all_admitted = false;
			continue;
		}

		/* An earlier row of the batch may have added it. */
		hash = key_table_hash(grid->keys, &batch->rows[i]);
		rows[i] = key_table_find(grid->keys, hash, &batch->rows[i]);
		if (rows[i] == NO_KEY)
			rows[i] = key_table_add(grid->keys, hash, &batch->rows[i]);
	}
	cover_all_cells(grid);
	return all_admitted;
}
