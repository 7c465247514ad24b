/*
 * grid_rows.c
 *		Adding input rows to a pivot's grid.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "core/prefetch.h"
#include "pivot/grid_private.h"

/* Where the rows of a batch go.  A NULL cell takes nothing from its row. */
typedef struct Placement
{
	int32 rows[BATCH_ROWS];
	int32 slots[BATCH_ROWS];
	bool is_extras[BATCH_ROWS];
	char *cells[BATCH_ROWS];
	char *extras[BATCH_ROWS];
} Placement;

static void
find_slots(Grid *grid, const Batch *batch, Placement *place)
{
	const GridSpec *spec = grid->spec;
	NameTable *names = grid->names;
	int nrows = batch->nrows;
	int32 keys[BATCH_ROWS];

	if (spec->weight == NO_COLUMN)
	{
		name_table_resolve_rows(names, batch, spec->nkeys, NULL, keys);
		for (int i = 0; i < nrows; i++)
			place->slots[i] = name_table_tally(names, keys[i], 1);
		return;
	}

	memset(place->is_extras, false, sizeof(place->is_extras));
	for (int i = 0; i < nrows && spec->is_extras != NO_COLUMN; i++)
		place->is_extras[i] = DatumGetBool(batch->rows[i].values[spec->is_extras]);
	name_table_resolve_rows(names, batch, spec->nkeys, place->is_extras, keys);
	for (int i = 0; i < nrows; i++)
	{
		int64 weight = DatumGetInt64(batch->rows[i].values[spec->weight]);

		place->slots[i] = place->is_extras[i] ? NO_SLOT : name_table_tally(names, keys[i], weight);
		if (spec->is_strict && weight > 1 && place->slots[i] != NO_SLOT)
			grid_report_conflict(grid, &batch->rows[i], place->slots[i], 0);
	}
}

static void
find_cells(Grid *grid, int nrows, Placement *place)
{
	const GridSpec *spec = grid->spec;
	Size size = spec->cells.size;

	for (int i = 0; i < nrows; i++)
	{
		if (unlikely(place->slots[i] == NO_SLOT || place->rows[i] == NO_KEY))
		{
			place->cells[i] = NULL;
			continue;
		}
		place->cells[i] = cell_at(grid, place->rows[i], place->slots[i], size);
		prefetch(place->cells[i]);
	}
	for (int i = 0; i < nrows && spec->extras.size > 0; i++)
	{
		if (place->rows[i] == NO_KEY || (spec->weight != NO_COLUMN && !place->is_extras[i]))
			place->extras[i] = NULL;
		else
			place->extras[i] = cell_at(grid, place->rows[i], EXTRAS_SLOT, spec->extras.size);
	}
}

static void
add_to_cells(Grid *grid, const Batch *batch, const Placement *place, MemoryContext memory)
{
	const GridSpec *spec = grid->spec;

	for (int i = 0; i < spec->cells.naggregates; i++)
	{
		int conflict = cells_add(&spec->cells.aggregates[i], place->cells, batch, memory);

		if (conflict != NO_CONFLICT)
			grid_report_conflict(grid, &batch->rows[conflict], place->slots[conflict], i);
	}
	for (int i = 0; i < spec->extras.naggregates; i++)
	{
		int conflict = cells_add(&spec->extras.aggregates[i], place->extras, batch, memory);

		if (conflict != NO_CONFLICT)
			grid_report_conflict(grid, &batch->rows[conflict], EXTRAS_SLOT, i);
	}
}

/* Each row that was not admitted gets cells of its own, and leaves as a record. */
static void
send_loose_rows(Grid *grid, const Batch *batch, Placement *place)
{
	const GridSpec *spec = grid->spec;
	Size size = spec->cells.size + spec->extras.size;

	memset(grid->loose_cells, 0, batch->nrows * size);
	for (int i = 0; i < batch->nrows; i++)
	{
		char *cell = place->rows[i] == NO_KEY ? grid->loose_cells + i * size : NULL;
		bool has_extras = cell != NULL && (spec->weight == NO_COLUMN || place->is_extras[i]);

		place->cells[i] = place->slots[i] != NO_SLOT ? cell : NULL;
		place->extras[i] = has_extras ? cell + spec->cells.size : NULL;
	}
	add_to_cells(grid, batch, place, grid->scratch);
	for (int i = 0; i < batch->nrows; i++)
	{
		if (place->rows[i] != NO_KEY)
			continue;
		grid_begin_record(grid, &batch->rows[i]);
		grid_add_to_record(grid, place->slots[i], place->cells[i]);
		grid_add_to_record(grid, EXTRAS_SLOT, place->extras[i]);
		grid_send_record(grid, key_table_hash(grid->keys, &batch->rows[i]));
	}
}

/* Each stage runs over the whole batch, so that its cache misses overlap. */
void
grid_add(Grid *grid, const Batch *batch)
{
	MemoryContext caller = MemoryContextSwitchTo(grid->scratch);
	Placement place;
	bool all_admitted;

	find_slots(grid, batch, &place);
	all_admitted = grid_find_rows(grid, batch, place.rows);
	find_cells(grid, batch->nrows, &place);
	add_to_cells(grid, batch, &place, grid->memory);
	if (!all_admitted)
		send_loose_rows(grid, batch, &place);
	MemoryContextSwitchTo(caller);
	MemoryContextReset(grid->scratch);
}
