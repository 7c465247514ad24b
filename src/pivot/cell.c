/*
 * cell.c
 *		The running state of a pivot cell's aggregates.
 *
 * Every result has the type and the value that the server's aggregate of the
 * same name gives.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/float.h"
#include "utils/numeric.h"

#include "pivot/cell_state.h"
#include "pivot/group.h"

static inline void
hold(const Aggregate *aggregate, Held *held, Datum value, MemoryContext memory)
{
	Datum old = held->value;

	held->value = datum_keep(value, aggregate->by_value, aggregate->length, memory);
	if (!aggregate->by_value && old != 0)
		pfree(DatumGetPointer(old));
}

static inline int
compare(const Aggregate *aggregate, Datum a, Datum b)
{
	int64 a_value;
	int64 b_value;
	int a_scale;
	int b_scale;

	if (aggregate->type == NUMERICOID && decimal_read(a, &a_value, &a_scale) &&
		decimal_read(b, &b_value, &b_scale) && a_scale == b_scale)
		return (a_value > b_value) - (a_value < b_value);
	return aggregate->order.comparator(a, b, unconstify(SortSupportData *, &aggregate->order));
}

/* Of equal values such as 1 and 1.0, the server's min and max keep the later, except for char(n).
 */
static inline bool
replaces(const Aggregate *aggregate, Datum old, Datum value)
{
	int order = compare(aggregate, value, old);

	if (order == 0)
		return aggregate->type != BPCHAROID &&
			   (aggregate->by_value || !datum_image_eq(old, value, false, aggregate->length));
	return (order < 0) == (aggregate->reduction == REDUCE_MIN);
}

/* Take in another state, or one value as a state.  False on a conflict. */
static pg_attribute_always_inline bool
held_merge(const Aggregate *aggregate, Held *held, Held other, MemoryContext memory)
{
	if (held->count == 0)
	{
		if (other.count > 0)
			hold(aggregate, held, other.value, memory);
		held->count = other.count;
		return true;
	}
	switch (aggregate->reduction)
	{
		case REDUCE_ONE:
			return false;
		case REDUCE_SAME:
			return held->count == other.count &&
				   (other.count == HELD_NULL ||
					datum_image_eq(held->value, other.value, aggregate->by_value,
								   aggregate->length));
		case REDUCE_MIN:
		case REDUCE_MAX:
			if (replaces(aggregate, held->value, other.value))
				hold(aggregate, held, other.value, memory);
			return true;
		default:
			if (aggregate->result_type == FLOAT8OID)
				held->value = Float8GetDatum(
					float8_pl(DatumGetFloat8(held->value), DatumGetFloat8(other.value)));
			else
				hold(aggregate, held, DirectFunctionCall2(aggregate->add, held->value, other.value),
					 memory);
			held->count += other.count;
			return true;
	}
}

static inline Held
widen(const void *state)
{
	const Narrow *narrow = state;

	return (Held){Int32GetDatum(narrow->value), narrow->count};
}

static pg_attribute_always_inline bool
narrow_merge(const Aggregate *aggregate, void *state, Held other)
{
	Held held = widen(state);
	bool agrees;

	/* A short Datum's upper bits depend on who made it. */
	other.value = Int32GetDatum(DatumGetInt32(other.value));
	agrees = held_merge(aggregate, &held, other, NULL);
	*(Narrow *) state = (Narrow){DatumGetInt32(held.value), (int32) held.count};
	return agrees;
}

static pg_attribute_always_inline int
add_held(const Aggregate *aggregate, bool is_narrow, char *const *cells, const Batch *batch,
		 MemoryContext memory)
{
	bool takes_nulls = aggregate->reduction >= REDUCE_ONE;
	bool widens = aggregate->type == FLOAT4OID && aggregate->result_type == FLOAT8OID;

	for (int i = 0; i < batch->nrows; i++)
	{
		const Row *row = &batch->rows[i];
		bool isnull = row->nulls[aggregate->argument];
		Held value = {row->values[aggregate->argument], isnull ? HELD_NULL : 1};

		if (cells[i] == NULL || (isnull && !takes_nulls))
			continue;
		if (widens)
			value.value = Float8GetDatum(DatumGetFloat4(value.value));
		if (is_narrow
				? !narrow_merge(aggregate, cells[i] + aggregate->offset, value)
				: !held_merge(aggregate, (Held *) (cells[i] + aggregate->offset), value, memory))
			return i;
	}
	return NO_CONFLICT;
}

static pg_attribute_always_inline void
add_exact(const Aggregate *aggregate, Oid type, char *const *cells, Batch batch,
		  MemoryContext memory)
{
	int argument = aggregate->argument;
	int offset = aggregate->offset;
	bool counts = aggregate->state == STATE_EXACT_AVG;

	for (int i = 0; i < batch.nrows; i++)
	{
		Datum value = batch.rows[i].values[argument];
		ExactSum *sum;

		if (cells[i] == NULL || batch.rows[i].nulls[argument])
			continue;
		sum = (ExactSum *) (cells[i] + offset);
		if (type == NUMERICOID)
			exact_sum_add_numeric(sum, value, memory);
		else
			exact_sum_add(sum,
						  type == INT8OID	? DatumGetInt64(value)
						  : type == INT4OID ? DatumGetInt32(value)
											: DatumGetInt16(value),
						  0, memory);
		if (counts)
			((ExactAverage *) sum)->count++;
	}
}

/*
 * Add each row to its cell, unless that is NULL.  Returns the index of the
 * first row that conflicts with what its cell holds, or NO_CONFLICT.
 */
int
cells_add(const Aggregate *aggregate, char *const *cells, const Batch *batch, MemoryContext memory)
{
	if (aggregate->state == STATE_HELD)
		return add_held(aggregate, false, cells, batch, memory);
	if (aggregate->state == STATE_NARROW)
		return add_held(aggregate, true, cells, batch, memory);

	if (aggregate->state == STATE_GROUP)
		groups_add(aggregate->groups, cells, aggregate->offset, batch, memory);
	else if (aggregate->state == STATE_COUNT)
	{
		for (int i = 0; i < batch->nrows; i++)
		{
			if (cells[i] != NULL)
				*(int64 *) (cells[i] + aggregate->offset) +=
					aggregate->argument == NO_COLUMN || !batch->rows[i].nulls[aggregate->argument];
		}
	}
	else if (aggregate->type == NUMERICOID)
		add_exact(aggregate, NUMERICOID, cells, *batch, memory);
	else if (aggregate->type == INT4OID)
		add_exact(aggregate, INT4OID, cells, *batch, memory);
	else
		add_exact(aggregate, aggregate->type, cells, *batch, memory);
	return NO_CONFLICT;
}

int
cell_merge_any(const CellLayout *layout, char *cell, const char *other, MemoryContext memory)
{
	for (int i = 0; i < layout->naggregates; i++)
	{
		const Aggregate *aggregate = &layout->aggregates[i];
		void *to = cell + aggregate->offset;
		const void *from = other + aggregate->offset;

		if (aggregate->state == STATE_COUNT)
			*(int64 *) to += *(const int64 *) from;
		else if (aggregate->state == STATE_GROUP)
			group_merge(to, *(CellGroup *const *) from, memory);
		else if (aggregate->state == STATE_NARROW)
		{
			if (widen(from).count != 0 && !narrow_merge(aggregate, to, widen(from)))
				return i;
		}
		else if (aggregate->state != STATE_HELD)
			exact_sum_merge(to, *(const ExactSum *) from, memory);
		else if (((const Held *) from)->count != 0 &&
				 !held_merge(aggregate, to, *(const Held *) from, memory))
			return i;
		if (aggregate->state == STATE_EXACT_AVG)
			((ExactAverage *) to)->count += ((const ExactAverage *) from)->count;
	}
	return NO_CONFLICT;
}

/* Does the state's first word point to something? */
static inline bool
state_has_pointer(const Aggregate *aggregate, int64 word)
{
	if (aggregate->state == STATE_HELD)
		return !aggregate->by_value && word != 0;
	if (aggregate->state == STATE_GROUP)
		return word != 0;
	return aggregate->state != STATE_COUNT && aggregate->state != STATE_NARROW &&
		   exact_sum_is_wide(word);
}

bool
cell_has_pointer(const CellLayout *layout, const char *cell)
{
	for (int i = 0; i < layout->naggregates; i++)
	{
		const Aggregate *aggregate = &layout->aggregates[i];

		if (state_has_pointer(aggregate, *(const int64 *) (cell + aggregate->offset)))
			return true;
	}
	return false;
}

void
cell_write_any(const CellLayout *layout, const char *cell, StringInfo out)
{
	for (int i = 0; i < layout->size; i += sizeof(int64))
		bytes_write(out, cell + i, sizeof(int64));
	for (int i = 0; i < layout->naggregates; i++)
	{
		const Aggregate *aggregate = &layout->aggregates[i];
		int64 word = *(const int64 *) (cell + aggregate->offset);

		if (!state_has_pointer(aggregate, word))
			continue;
		if (aggregate->state == STATE_HELD)
			datum_write(out, (Datum) word, false, false, aggregate->length);
		else if (aggregate->state == STATE_GROUP)
			group_write((const CellGroup *) DatumGetPointer(word), out);
		else
			exact_sum_write_wide(word, out);
	}
}

void
cell_read_any(const CellLayout *layout, char **cursor, char *cell)
{
	for (int i = 0; i < layout->size; i += sizeof(int64))
		bytes_read(cursor, cell + i, sizeof(int64));
	for (int i = 0; i < layout->naggregates; i++)
	{
		const Aggregate *aggregate = &layout->aggregates[i];
		int64 *word = (int64 *) (cell + aggregate->offset);
		bool isnull;

		if (!state_has_pointer(aggregate, *word))
			continue;
		*word = 0;
		if (aggregate->state == STATE_HELD)
			*word = (int64) datumRestore(cursor, &isnull);
		else if (aggregate->state == STATE_GROUP)
			group_read(aggregate->groups, (CellGroup **) word, cursor, CurrentMemoryContext);
		else
			*word = exact_sum_read_wide(cursor);
	}
}

static Datum
held_result(const Aggregate *aggregate, const Held *held)
{
	Datum count = Float8GetDatum((float8) held->count);

	if (aggregate->reduction != REDUCE_AVG)
		return held->value;
	if (aggregate->result_type == INTERVALOID)
		return DirectFunctionCall2(interval_div, held->value, count);
	/* The server's average starts from zero, so minus zeros give plus zero. */
	return Float8GetDatum((DatumGetFloat8(held->value) + 0.0) / DatumGetFloat8(count));
}

/* The result may point into the cell's memory. */
Datum
cell_result(const Aggregate *aggregate, const char *cell, bool *isnull)
{
	const void *state = cell + aggregate->offset;
	ExactSum sum = *(const ExactSum *) state;

	if (aggregate->state == STATE_HELD)
		*isnull = ((const Held *) state)->count <= 0;
	else if (aggregate->state == STATE_NARROW)
		*isnull = widen(state).count <= 0;
	else
		*isnull = aggregate->state != STATE_COUNT && sum == 0;
	if (*isnull)
		return 0;
	switch ((StateKind) aggregate->state)
	{
		case STATE_COUNT:
			return Int64GetDatum(*(const int64 *) state);
		case STATE_NARROW:
			return widen(state).value;
		case STATE_GROUP:
			return (Datum) sum;
		case STATE_HELD:
			return held_result(aggregate, state);
		case STATE_EXACT_AVG:
			return DirectFunctionCall2(
				numeric_div, exact_sum_numeric(sum),
				decimal_to_numeric(((const ExactAverage *) state)->count, 0));
		case STATE_EXACT_SUM:
			break;
	}
	if (aggregate->result_type == NUMERICOID)
		return exact_sum_numeric(sum);
	return exact_sum_is_packed(sum) ? Int64GetDatum(packed_value(sum))
									: DirectFunctionCall1(numeric_int8, exact_sum_numeric(sum));
}

/* Fill one column of a batch from cells that lie "stride" bytes apart. */
void
cells_results(const Aggregate *aggregate, const char *cells, int stride, const Batch *batch,
			  int column)
{
	bool sums = aggregate->state == STATE_EXACT_SUM;
	char *numerics = NULL;

	if (sums && aggregate->result_type == NUMERICOID)
		numerics = palloc((Size) batch->nrows * DECIMAL_MAX_BYTES);
	for (Row *row = batch->rows; row < batch->rows + batch->nrows; row++, cells += stride)
	{
		ExactSum sum = *(const ExactSum *) (cells + aggregate->offset);

		if (!sums || !exact_sum_is_packed(sum))
		{
			row->values[column] = cell_result(aggregate, cells, &row->nulls[column]);
			continue;
		}
		row->nulls[column] = false;
		if (numerics == NULL)
			row->values[column] = Int64GetDatum(packed_value(sum));
		else
		{
			row->values[column] = PointerGetDatum(numerics);
			numerics += INTALIGN(decimal_write(numerics, packed_value(sum), packed_scale(sum)));
		}
	}
}
