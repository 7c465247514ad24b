/*
 * comparison.h
 *		Conditions that only ask whether a number lies in a range.
 */
#ifndef ETL_COMPARISON_H
#define ETL_COMPARISON_H

#include "catalog/pg_type.h"

#include "core/batch.h"
#include "core/decimal.h"

/* Both bounds are included.  Numerics count in units of 10^-DECIMAL_MAX_SCALE. */
typedef struct Comparison
{
	int column;
	Oid type;
	int128 lowest;
	int128 highest;
} Comparison;

/* The value that the last condition read of this row.  Start with NO_COLUMN. */
typedef struct ComparedValue
{
	int column;
	int128 value;
} ComparedValue;

extern Comparison *comparison_recognize(Expr *condition);

static inline bool
comparable_value(Datum datum, Oid type, int128 *value)
{
	int64 scaled;
	int scale;

	switch (type)
	{
		case INT2OID:
			*value = DatumGetInt16(datum);
			return true;
		case INT4OID:
		case DATEOID:
			*value = DatumGetInt32(datum);
			return true;
		case NUMERICOID:
			if (!decimal_read(datum, &scaled, &scale))
				return false;
			*value = (int128) scaled * decimal_power(DECIMAL_MAX_SCALE - scale);
			return true;
		default:
			*value = DatumGetInt64(datum);
			return true;
	}
}

/* False if this row needs the server's evaluation: for a null, NaN or a huge number. */
static inline bool
comparison_try(const Comparison *comparison, const Row *row, ComparedValue *last, bool *holds)
{
	int column = comparison->column;

	if (last->column != column)
	{
		if (row->nulls[column] ||
			!comparable_value(row->values[column], comparison->type, &last->value))
			return false;
		last->column = column;
	}
	*holds = (last->value >= comparison->lowest) & (last->value <= comparison->highest);
	return true;
}

#endif /* ETL_COMPARISON_H */
