/*
 * pivot.c
 *		The operator that turns rows into columns.
 *
 * This file takes rows into the grid and reads finished rows out of it.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "utils/expandeddatum.h"
#include "utils/lsyscache.h"

#include "core/evaluator.h"
#include "pivot/columns.h"
#include "pivot/spill.h"
#include "pivot/worker.h"

/* How one value or extra is read out of a cell. */
typedef struct Reading
{
	const PivotValue *value;
	const CellLayout *layout;
	const Aggregate *aggregate; /* if the expression is just that one's result */
	Evaluator *evaluator;		/* otherwise */
	int16 type_length;
	bool knows_fill;
	Datum fill;
	bool fill_is_null;
} Reading;

struct Pivot
{
	Consumer consumer;
	Reducer reducer;
	Source source;
	Run *run;
	StepReport *report;
	PivotSpec *spec;
	Spill *spill;

	PivotColumns *columns;
	Reading *values;
	Reading *extras;
	const char *empty_cell;
	Row results;		 /* of one cell's aggregates */
	BatchBuffer *buffer; /* NULL until the input has ended */
	int next_row;
};

static void
pivot_consume(Consumer *self, const Batch *batch)
{
	Pivot *pivot = container_of(Pivot, consumer, self);
	const GridSpec *spec = &pivot->spec->grid;

	run_enter(pivot->run, pivot->report);

	/* Without row keys, GROUP BY makes a row of extras even of no input. */
	if (spec->weight != NO_COLUMN && DatumGetInt64(batch->rows[0].values[spec->weight]) == 0)
		return;
	grid_add(pivot->spill->grid, batch);
	spill_if_overfull(pivot->spill);
}

static List *
pivot_describe(Reducer *self)
{
	return grid_spec_describe(&container_of(Pivot, reducer, self)->spec->grid);
}

static void
pivot_merge(Reducer *self, const bytea *chunk)
{
	Pivot *pivot = container_of(Pivot, reducer, self);

	run_enter(pivot->run, pivot->report);
	pivot_worker_merge(pivot->spill->grid, chunk);
	spill_if_overfull(pivot->spill);
}

static Reading *
prepare_readings(Pivot *pivot, const List *values, const CellLayout *layout)
{
	Reading *readings = palloc0_array(Reading, list_length(values));
	Shape *results = shape_create();

	for (int i = 0; i < layout->naggregates; i++)
		shape_add(results, psprintf("%d", i), layout->aggregates[i].result_type, -1, InvalidOid);
	for (int i = 0; i < list_length(values); i++)
	{
		Reading *reading = &readings[i];
		const PivotValue *value = list_nth(values, i);

		reading->value = value;
		reading->layout = layout;
		reading->type_length = get_typlen(value->column.type);
		if (IsA(value->expression, Var))
			reading->aggregate = &layout->aggregates[((Var *) value->expression)->varattno - 1];
		else
			reading->evaluator =
				evaluator_create(pivot->run, results, list_make1(value->expression));
	}
	return readings;
}

static Datum
read_cell(Pivot *pivot, Reading *reading, const char *cell, bool *isnull)
{
	const CellLayout *layout = reading->layout;
	Datum value;

	if (reading->value->fill != NULL && cell_is_empty(layout, cell))
	{
		if (!reading->knows_fill)
		{
			value = evaluate_constant(pivot->run, reading->value->fill, &reading->fill_is_null);
			reading->fill =
				MakeExpandedObjectReadOnly(value, reading->fill_is_null, reading->type_length);
			reading->knows_fill = true;
		}
		*isnull = reading->fill_is_null;
		return reading->fill;
	}
	if (reading->aggregate != NULL)
		return cell_result(reading->aggregate, cell, isnull);

	for (int i = 0; i < layout->naggregates; i++)
		pivot->results.values[i] =
			cell_result(&layout->aggregates[i], cell, &pivot->results.nulls[i]);
	value = evaluate(reading->evaluator, 0, &pivot->results, isnull);
	return MakeExpandedObjectReadOnly(value, *isnull, reading->type_length);
}

/* The batch's rows lie within one block of the grid. */
static void
read_column(Pivot *pivot, const Batch *batch, int column)
{
	CellColumn source = pivot->columns->cells[column - pivot->columns->nkeys];
	Reading *reading = &(source.slot == EXTRAS_SLOT ? pivot->extras : pivot->values)[source.value];
	const char *cells = source.slot == NO_SLOT
							? NULL
							: grid_cells(pivot->spill->grid, pivot->next_row, source.slot);
	int stride = cells ? reading->layout->size : 0;

	if (cells == NULL)
		cells = pivot->empty_cell;
	pivot->run->locus.column = pivot->columns->shape->columns[column].name;
	if (reading->aggregate != NULL && reading->value->fill == NULL)
		cells_results(reading->aggregate, cells, stride, batch, column);
	else
	{
		for (Row *row = batch->rows; row < batch->rows + batch->nrows; row++, cells += stride)
			row->values[column] = read_cell(pivot, reading, cells, &row->nulls[column]);
	}
}

static void
forget_results(const Reading *readings, int count)
{
	for (int i = 0; i < count; i++)
	{
		if (readings[i].evaluator != NULL)
			ResetExprContext(readings[i].evaluator->context);
	}
}

static void
send_rows(Pivot *pivot, Consumer *consumer)
{
	const KeyTable *keys = pivot->spill->grid->keys;
	BatchBuffer *buffer = pivot->buffer;
	MemoryContext caller = MemoryContextSwitchTo(buffer->memory);
	int nrows = Min(keys->count - pivot->next_row, buffer->capacity);

	nrows = Min(nrows, GRID_BLOCK_ROWS - pivot->next_row % GRID_BLOCK_ROWS);
	buffer->batch.nrows = nrows;
	for (int i = 0; i < nrows; i++)
	{
		Row key = key_table_key(keys, pivot->next_row + i);

		for (int column = 0; column < pivot->columns->nkeys; column++)
		{
			buffer->batch.rows[i].values[column] = key.values[column];
			buffer->batch.rows[i].nulls[column] = key.nulls[column];
		}
	}
	for (int column = pivot->columns->nkeys; column < buffer->ncolumns; column++)
		read_column(pivot, &buffer->batch, column);
	MemoryContextSwitchTo(caller);

	pivot->next_row += nrows;
	pivot->report->rows_out += nrows;
	batch_buffer_send(buffer, consumer);
	forget_results(pivot->values, list_length(pivot->spec->values));
	forget_results(pivot->extras, list_length(pivot->spec->extras));
}

static bool
pivot_pump(Source *self, Consumer *consumer)
{
	Pivot *pivot = container_of(Pivot, source, self);

	run_enter(pivot->run, pivot->report);
	if (pivot->buffer == NULL)
	{
		pivot_account_for_keys(pivot->run, pivot->report, pivot->columns,
							   pivot->spill->grid->names);
		spill_end_input(pivot->spill);
		pivot->buffer = batch_buffer_create(self->shape->ncolumns);
	}
	if (pivot->next_row < pivot->spill->grid->keys->count)
	{
		send_rows(pivot, consumer);
		return true;
	}
	pivot->next_row = 0;
	return spill_load_next(pivot->spill);
}

static void
pivot_end(void *arg)
{
	Pivot *pivot = arg;
	int64 bytes = spill_close(pivot->spill);

	if (bytes > 0)
		run_note(pivot->run, pivot->report, "spilled to disk");
}

static void
pivot_close(Source *self)
{
	pivot_end(container_of(Pivot, source, self));
}

Pivot *
pivot_create(Run *run, StepReport *report, PivotSpec *spec)
{
	Pivot *pivot = palloc0(sizeof(Pivot));
	GridSpec *grid = &spec->grid;
	int naggregates = Max(grid->cells.naggregates, grid->extras.naggregates);

	pivot->consumer.consume = pivot_consume;
	pivot->reducer = (Reducer){pivot_describe, pivot_merge};
	pivot->source = (Source){NULL, pivot_pump, pivot_close};
	pivot->run = run;
	pivot->report = report;
	pivot->spec = spec;
	grid->rules = pivot_complete_rules(spec);
	pivot->spill = spill_create(grid);
	pivot->values = prepare_readings(pivot, spec->values, &grid->cells);
	pivot->extras = prepare_readings(pivot, spec->extras, &grid->extras);
	pivot->empty_cell = palloc0(Max(grid->cells.size, grid->extras.size));
	pivot->results.values = palloc_array(Datum, naggregates);
	pivot->results.nulls = palloc_array(bool, naggregates);
	report->counted = true;

	/* A caller that only asks for the columns never pumps the source. */
	run_at_end(run, pivot_end, pivot);
	return pivot;
}

Consumer *
pivot_consumer(Pivot *pivot)
{
	return &pivot->consumer;
}

/* NULL if workers could condense nothing: when each row is a cell, strict or grouped already. */
Reducer *
pivot_reducer(Pivot *pivot)
{
	const CellLayout *cells = &pivot->spec->grid.cells;

	for (int i = 0; i < cells->naggregates; i++)
	{
		if (cells->aggregates[i].reduction == REDUCE_ONE)
			return NULL;
	}
	return &pivot->reducer;
}

/* Can pivot_source be called before the input has been read? */
bool
pivot_knows_columns(const Pivot *pivot)
{
	return pivot->spec->grid.rules.has_list;
}

Source *
pivot_source(Pivot *pivot)
{
	run_enter(pivot->run, pivot->report);
	pivot->columns = pivot_columns_settle(pivot->spec, pivot->spill->grid->names);
	pivot->source.shape = pivot->columns->shape;
	return &pivot->source;
}
