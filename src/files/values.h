/*
 * values.h
 *		Turning a field into a value of its column's type.
 */
#ifndef ETL_VALUES_H
#define ETL_VALUES_H

#include "common/int.h"
#include "fmgr.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"
#include "utils/uuid.h"

#include "core/shape.h"
#include "files/format.h"
#include "files/parse.h"

/* A field takes at most its length and this much of the scratch space. */
#define CONVERT_OVERHEAD 24

typedef enum FastPath
{
	FAST_NONE,
	FAST_TEXT,
	FAST_INTEGER,
	FAST_NUMERIC,
	FAST_FLOAT,
	FAST_DATE,
	FAST_TIMESTAMP,
	FAST_TIMESTAMPTZ,
	FAST_BOOLEAN,
	FAST_UUID
} FastPath;

typedef struct FieldConverter
{
	FastPath fast;
	char decimal_mark;
	bool has_null_values;
	int scale;	 /* that a numeric is padded to; negative to keep its own */
	int64 limit; /* the longest text, or the largest magnitude, for the fast path */
	int32 typmod;
	DayLayout day_layout;

	const Column *column;
	const Format *format;
	Oid base_type;
	bool is_string;
	FmgrInfo input;
	Oid input_parameter;
} FieldConverter;

extern void field_converter_init(FieldConverter *converter, const Column *column,
								 const Format *format);
extern bool field_is_null_slowly(const FieldConverter *converter, const Field *field);
extern Datum convert_null(FieldConverter *converter);
extern Datum convert_text(FieldConverter *converter, const char *text);

static inline bool
field_is_null(const FieldConverter *converter, const Field *field)
{
	return unlikely(field->length == 0 || is_padding(*field->text) || converter->has_null_values) &&
		   field_is_null_slowly(converter, field);
}

static inline bool
convert_number_fast(const FieldConverter *converter, const Field *field, char **scratch,
					Datum *value)
{
	ParsedNumber number;

	if (!parse_number(field->text, field->length, converter->decimal_mark, &number))
		return false;
	if (converter->scale >= 0)
	{
		if (number.scale > converter->scale ||
			pg_mul_s64_overflow(number.magnitude, decimal_power(converter->scale - number.scale),
								&number.magnitude))
			return false;
		number.scale = converter->scale;
	}
	if (number.magnitude > converter->limit)
		return false;

	if (converter->fast == FAST_INTEGER)
		*value = Int64GetDatum(number.negative ? -number.magnitude : number.magnitude);
	else if (converter->fast == FAST_NUMERIC)
	{
		*value = PointerGetDatum(*scratch);
		*scratch += INTALIGN(decimal_write(
			*scratch, number.negative ? -number.magnitude : number.magnitude, number.scale));
	}
	else
	{
		/* Both operands are exact, so the quotient is rounded once, as strtod rounds. */
		double quotient = (double) number.magnitude / (double) decimal_power(number.scale);

		*value = Float8GetDatum(number.negative ? -quotient : quotient);
	}
	return true;
}

static inline bool
convert_date_fast(const FieldConverter *converter, const Field *field, Datum *value)
{
	char reordered[ISO_TIMESTAMP_LENGTH];
	const char *text = field->text;
	Timestamp timestamp;
	DateADT date;

	if (converter->day_layout.separator != '\0' &&
		reorder_day(&converter->day_layout, text, field->length, reordered))
		text = reordered;
	if (converter->fast == FAST_DATE)
	{
		if (!parse_date(text, field->length, &date))
			return false;
		*value = DateADTGetDatum(date);
		return true;
	}
	if (!parse_timestamp(text, field->length, converter->typmod,
						 converter->fast == FAST_TIMESTAMPTZ, &timestamp))
		return false;
	*value = TimestampGetDatum(timestamp);
	return true;
}

/*
 * Convert a field that is not NULL, without any chance of an error.  If that
 * takes memory, it comes from *scratch, which stays int-aligned.  False leaves
 * the field to convert_text.
 */
static inline bool
convert_fast(const FieldConverter *converter, const Field *field, char **scratch, Datum *value)
{
	bool truth;
	int size;

	switch (converter->fast)
	{
		case FAST_TEXT:
			if (field->length > converter->limit)
				return false;
			size = VARHDRSZ + field_copy(field, converter->format->quote, VARDATA(*scratch));
			SET_VARSIZE(*scratch, size);
			*value = PointerGetDatum(*scratch);
			*scratch += INTALIGN(size);
			return true;
		case FAST_INTEGER:
		case FAST_NUMERIC:
		case FAST_FLOAT:
			return convert_number_fast(converter, field, scratch, value);
		case FAST_DATE:
		case FAST_TIMESTAMP:
		case FAST_TIMESTAMPTZ:
			return convert_date_fast(converter, field, value);
		case FAST_BOOLEAN:
			/* For "on" and "off" the server looks at two bytes, whatever the length. */
			if (field->length == 0 ||
				(field->length == 1 && pg_ascii_tolower(*field->text) == 'o') ||
				!parse_bool_with_len(field->text, field->length, &truth))
				return false;
			*value = BoolGetDatum(truth);
			return true;
		case FAST_UUID:
			if (!parse_uuid(field->text, field->length, (unsigned char *) *scratch))
				return false;
			*value = PointerGetDatum(*scratch);
			*scratch += UUID_LEN;
			return true;
		case FAST_NONE:
			break;
	}
	return false;
}

#endif /* ETL_VALUES_H */
