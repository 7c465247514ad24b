/*
 * exact_sum.c
 *		What a sum does when it outgrows its word.
 *
 * It moves to 128 bits.  What fits even those badly (NaN, infinities, very
 * many digits) is added by the server's numeric_add.  Like the server's sum,
 * the result has the largest display scale among its terms.
 */
#include "postgres.h"

#include "utils/fmgrprotos.h"

#include "pivot/datum_io.h"
#include "pivot/exact_sum.h"

/* Two values below 10^37 can be added, and one multiplied by ten, in 128 bits. */
#define WIDE_LIMIT ((int128) decimal_power(18) * decimal_power(18) * 10)

/* The sum is value / 10^scale + rest. */
typedef struct WideSum
{
	int128 value;
	int scale;
	Datum rest; /* a numeric, or 0 */
} WideSum;

static WideSum *
wide_sum(ExactSum sum)
{
	return (WideSum *) DatumGetPointer((Datum) sum);
}

static WideSum
unpack(ExactSum sum)
{
	if (exact_sum_is_wide(sum))
		return *wide_sum(sum);
	return (WideSum){packed_value(sum), packed_scale(sum), 0};
}

static void
store(ExactSum *sum, WideSum wide, MemoryContext memory)
{
	if (!exact_sum_is_wide(*sum))
	{
		ExactSum packed = (int64) ((uint64) wide.value << SUM_TAG_BITS);

		if (wide.rest == 0 && wide.scale <= DECIMAL_MAX_SCALE && packed_value(packed) == wide.value)
		{
			*sum = packed | packed_tag(wide.scale);
			return;
		}
		*sum = (ExactSum) PointerGetDatum(MemoryContextAlloc(memory, sizeof(WideSum)));
	}
	*wide_sum(*sum) = wide;
}

static bool
is_within_limit(int128 value)
{
	return value > -WIDE_LIMIT && value < WIDE_LIMIT;
}

static bool
rescale(int128 *value, int from, int to)
{
	for (; from < to && is_within_limit(*value); from++)
		*value *= 10;
	return is_within_limit(*value);
}

static void
add_to_rest(WideSum *wide, Datum numeric, MemoryContext memory)
{
	Datum old = wide->rest;

	if (old != 0)
		numeric = DirectFunctionCall2(numeric_add, old, numeric);
	wide->rest = datum_keep(numeric, false, -1, memory);
	if (old != 0)
		pfree(DatumGetPointer(old));
}

void
exact_sum_add_wide(ExactSum *sum, int128 value, int scale, MemoryContext memory)
{
	WideSum wide = unpack(*sum);
	int common = Max(scale, wide.scale);
	int128 left = wide.value;
	int128 right = value;

	if (rescale(&left, wide.scale, common) && rescale(&right, scale, common))
		wide = (WideSum){left + right, common, wide.rest};
	else
	{
		add_to_rest(&wide, decimal_to_numeric(wide.value, wide.scale), memory);
		wide = (WideSum){value, scale, wide.rest};
	}
	store(sum, wide, memory);
}

void
exact_sum_add_any(ExactSum *sum, Datum numeric, MemoryContext memory)
{
	WideSum wide;

	if (decimal_read_wide(numeric, &wide.value, &wide.scale))
	{
		exact_sum_add_wide(sum, wide.value, wide.scale, memory);
		return;
	}
	wide = unpack(*sum);
	add_to_rest(&wide, numeric, memory);
	store(sum, wide, memory);
}

void
exact_sum_merge_wide(ExactSum *sum, ExactSum other, MemoryContext memory)
{
	const WideSum *wide = wide_sum(other);

	exact_sum_add_wide(sum, wide->value, wide->scale, memory);
	if (wide->rest != 0)
		exact_sum_add_any(sum, wide->rest, memory);
}

/* The sum must have a value. */
Datum
exact_sum_numeric(ExactSum sum)
{
	WideSum wide = unpack(sum);
	Datum numeric = decimal_to_numeric(wide.value, wide.scale);

	return wide.rest == 0 ? numeric : DirectFunctionCall2(numeric_add, numeric, wide.rest);
}

void
exact_sum_write_wide(ExactSum sum, StringInfo out)
{
	const WideSum *wide = wide_sum(sum);

	bytes_write(out, wide, offsetof(WideSum, scale) + sizeof(wide->scale));
	datum_write(out, wide->rest, wide->rest == 0, false, -1);
}

/* The result lives in the current memory context. */
ExactSum
exact_sum_read_wide(char **cursor)
{
	WideSum *wide = palloc(sizeof(WideSum));
	bool isnull;

	bytes_read(cursor, wide, offsetof(WideSum, scale) + sizeof(wide->scale));
	wide->rest = datumRestore(cursor, &isnull);
	return (ExactSum) PointerGetDatum(wide);
}
