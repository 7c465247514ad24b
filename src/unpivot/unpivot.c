/*
 * unpivot.c
 *		The operator that turns columns into rows.
 *
 * No value is copied: output rows point into the input batch, and are all sent
 * before that batch is given back.
 */
#include "postgres.h"

#include "unpivot/unpivot.h"

/* The row that nulls => 'one' leaves belongs to no group. */
#define NO_GROUP (-1)

typedef struct Unpivot
{
	Consumer consumer;
	Consumer *next;
	StepReport *report;
	UnpivotLayout layout;
	BatchBuffer *buffer;
} Unpivot;

static inline void
copy_values(Row *to, int *position, const Datum *values, const bool *nulls, int count)
{
	for (int i = 0; i < count; i++, (*position)++)
	{
		to->values[*position] = values[i];
		to->nulls[*position] = nulls[i];
	}
}

static pg_attribute_always_inline void
emit(Unpivot *unpivot, const UnpivotLayout *layout, const Row *input, int group)
{
	BatchBuffer *buffer = unpivot->buffer;
	Row *row = &buffer->batch.rows[buffer->batch.nrows++];
	int position = 0;

	copy_values(row, &position, input->values, input->nulls, layout->nkept);
	if (group == NO_GROUP)
		memset(row->nulls + position, true, buffer->ncolumns - position);
	else
	{
		int name = group * layout->nnames;
		int value = layout->nkept + group * layout->nvalues;

		copy_values(row, &position, layout->names + name, layout->name_nulls + name,
					layout->nnames);
		copy_values(row, &position, input->values + value, input->nulls + value, layout->nvalues);
		if (layout->has_index)
		{
			row->values[position] = Int32GetDatum(group);
			row->nulls[position] = false;
		}
	}
	row_copy_origin(row, input);
	if (buffer->batch.nrows == buffer->capacity)
		batch_buffer_send(buffer, unpivot->next);
}

static inline bool
group_is_null(const UnpivotLayout *layout, const Row *input, int group)
{
	int first = layout->nkept + group * layout->nvalues;

	for (int i = first; i < first + layout->nvalues; i++)
	{
		if (!input->nulls[i])
			return false;
	}
	return true;
}

/* Given constant counts in the layout, this compiles to a loop for just them. */
static pg_attribute_always_inline void
unpivot_rows(Unpivot *unpivot, UnpivotLayout layout, const Batch *batch)
{
	for (const Row *input = batch->rows; input < batch->rows + batch->nrows; input++)
	{
		int emitted = 0;

		for (int group = 0; group < layout.ngroups; group++)
		{
			if (layout.nulls != UNPIVOT_NULLS_KEEP && group_is_null(&layout, input, group))
				continue;
			emit(unpivot, &layout, input, group);
			emitted++;
		}
		if (emitted == 0 && layout.nulls == UNPIVOT_NULLS_ONE)
		{
			emit(unpivot, &layout, input, NO_GROUP);
			emitted++;
		}
		unpivot->report->rows_out += emitted;
		unpivot->report->rows_skipped += layout.ngroups - emitted;
	}
}

static void
unpivot_consume(Consumer *self, const Batch *batch)
{
	Unpivot *unpivot = (Unpivot *) self;
	UnpivotLayout layout = unpivot->layout;
	UnpivotLayout usual = layout;

	usual.nnames = usual.nvalues = 1;
	usual.has_index = false;
	if (layout.nnames == 1 && layout.nvalues == 1 && !layout.has_index)
		unpivot_rows(unpivot, usual, batch);
	else
		unpivot_rows(unpivot, layout, batch);
	unpivot->report->rows_in += batch->nrows;
	batch_buffer_send(unpivot->buffer, unpivot->next);

	unpivot->report->rows_out -= layout.checks->rows_rejected;
	unpivot->report->rows_rejected += layout.checks->rows_rejected;
	layout.checks->rows_rejected = 0;
}

static bool
unpivot_parallel_safe(Consumer *self)
{
	return consumer_is_parallel_safe(((Unpivot *) self)->next);
}

/* The report's rows_out and rows_skipped add up to rows_in times the groups. */
Consumer *
unpivot_create(StepReport *report, const UnpivotLayout *layout, Consumer ***outlet)
{
	Unpivot *unpivot = palloc(sizeof(Unpivot));

	unpivot->consumer = (Consumer){unpivot_consume, NULL, unpivot_parallel_safe};
	unpivot->next = &discarding_consumer;
	unpivot->report = report;
	unpivot->layout = *layout;
	unpivot->buffer =
		batch_buffer_create(layout->nkept + layout->nnames + layout->nvalues + layout->has_index);
	report->counted = true;
	*outlet = &unpivot->next;
	return &unpivot->consumer;
}
