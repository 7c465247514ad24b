/*
 * values.c
 *		Turning a field into a value of its column's type.
 *
 * The type's input function has the last word.  The fast paths in values.h
 * take only what they can read exactly as it would, and never a domain.
 */
#include "postgres.h"

#include <float.h>

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/pg_locale.h"

#include "files/spelling.h"
#include "files/values.h"

/* The modifier of numeric(p, s) is stored in the catalogs, so its layout cannot change. */
static void
choose_numeric_path(FieldConverter *converter, int32 typmod)
{
	if (typmod >= VARHDRSZ)
	{
		int precision = (typmod - VARHDRSZ) >> 16;
		int scale = (typmod - VARHDRSZ) & 0xFFFF; /* a negative one looks large */

		if (scale > DECIMAL_MAX_SCALE)
			return;
		converter->scale = scale;
		converter->limit = decimal_power(Min(precision, DECIMAL_MAX_SCALE)) - 1;
	}
	converter->fast = FAST_NUMERIC;
}

static void
choose_fast_path(FieldConverter *converter, Oid type, int32 typmod)
{
	converter->scale = -1;
	converter->typmod = typmod;
	converter->limit = PG_INT64_MAX;
	switch (type)
	{
		case TEXTOID:
		case VARCHAROID:
			/* A text has no more characters than bytes. */
			converter->fast = FAST_TEXT;
			if (typmod >= VARHDRSZ)
				converter->limit = typmod - VARHDRSZ;
			break;
		case INT2OID:
		case INT4OID:
		case INT8OID:
			converter->fast = FAST_INTEGER;
			converter->scale = 0;
			if (type != INT8OID)
				converter->limit = type == INT2OID ? PG_INT16_MAX : PG_INT32_MAX;
			break;
		case BOOLOID:
			converter->fast = FAST_BOOLEAN;
			break;
		case UUIDOID:
			converter->fast = FAST_UUID;
			break;
		case NUMERICOID:
			choose_numeric_path(converter, typmod);
			break;
		case FLOAT8OID:
			/* Arithmetic in a wider format would round twice. */
			converter->fast = FLT_EVAL_METHOD == 0 ? FAST_FLOAT : FAST_NONE;
			converter->limit = INT64CONST(1) << DBL_MANT_DIG;
			break;
		case DATEOID:
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
			converter->day_layout = day_layout(converter->format->date_format);
			if (!date_format_hides_iso(converter->format->date_format))
				converter->fast = type == DATEOID		 ? FAST_DATE
								  : type == TIMESTAMPOID ? FAST_TIMESTAMP
														 : FAST_TIMESTAMPTZ;
			break;
		default:
			break;
	}
}

void
field_converter_init(FieldConverter *converter, const Column *column, const Format *format)
{
	char category;
	bool preferred;
	Oid input;

	*converter = (FieldConverter){.column = column, .format = format};
	converter->decimal_mark = format->decimal_mark ? format->decimal_mark : '.';
	converter->has_null_values = format->null_values != NIL;
	converter->base_type = getBaseType(column->type);
	get_type_category_preferred(converter->base_type, &category, &preferred);
	converter->is_string = category == TYPCATEGORY_STRING;
	getTypeInputInfo(column->type, &input, &converter->input_parameter);
	fmgr_info(input, &converter->input);
	choose_fast_path(converter, column->type, column->typmod);
}

/* Quotes make a string literal.  Other types have no use for "" or "NA" as values. */
bool
field_is_null_slowly(const FieldConverter *converter, const Field *field)
{
	Field trimmed = field_trim(*field);
	ListCell *cell;

	if (converter->is_string && field->quoted)
		return false;
	if (converter->is_string ? field->length == 0 : trimmed.length == 0)
		return true;
	foreach(cell, converter->format->null_values)
	{
		const char *marker = lfirst(cell);

		if (strncmp(marker, trimmed.text, trimmed.length) == 0 && marker[trimmed.length] == '\0' &&
			trimmed.length > 0)
			return true;
	}
	return false;
}

/* A domain may refuse NULL. */
Datum
convert_null(FieldConverter *converter)
{
	return InputFunctionCall(&converter->input, NULL, converter->input_parameter,
							 converter->column->typmod);
}

static char *
trimmed_copy(const char *text)
{
	Field field = field_trim((Field){.text = text, .length = strlen(text)});

	return pnstrdup(field.text, field.length);
}

/* The input function of money drops every thousands mark, so 12,50 would be 1250. */
static char *
respell_money(char *text, char decimal_mark)
{
	const char *symbol = PGLC_localeconv()->currency_symbol;
	char *found;
	Datum number;

	if (*symbol == '\0')
		symbol = "$";
	found = strstr(text, symbol);
	if (found != NULL)
		memmove(found, found + strlen(symbol), strlen(found + strlen(symbol)) + 1);
	text = trimmed_copy(text);
	require_number_spelling(text, decimal_mark);
	number = DirectFunctionCall3(numeric_in, CStringGetDatum(text), ObjectIdGetDatum(InvalidOid),
								 Int32GetDatum(-1));
	return DatumGetCString(
		DirectFunctionCall1(cash_out, DirectFunctionCall1(numeric_cash, number)));
}

/* Convert through the type's input function, in the current memory context. */
Datum
convert_text(FieldConverter *converter, const char *text)
{
	const Format *format = converter->format;
	char *spelled = unconstify(char *, text);

	CHECK_FOR_INTERRUPTS();
	switch (converter->base_type)
	{
		case INT2OID:
		case INT4OID:
		case INT8OID:
		case NUMERICOID:
		case FLOAT4OID:
		case FLOAT8OID:
			spelled = trimmed_copy(text);
			require_number_spelling(spelled, format->decimal_mark);
			break;
		case MONEYOID:
			spelled = respell_money(pstrdup(text), format->decimal_mark);
			break;
		case DATEOID:
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
			spelled = respell_date(trimmed_copy(text), format->date_format);
			break;
		default:
			break;
	}
	return InputFunctionCall(&converter->input, spelled, converter->input_parameter,
							 converter->column->typmod);
}
