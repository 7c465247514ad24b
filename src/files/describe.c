/*
 * describe.c
 *		etl.describe_files: a "columns" argument that changes no value.
 *
 * Every row is read, as text, by the source that a load uses.  A column gets
 * the narrowest type that would print each of its values again as it stands,
 * once the declared decimal mark or date format has been applied.
 */
#include "postgres.h"

#include "port/pg_bitutils.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "core/names.h"
#include "core/rejects.h"
#include "files/binding.h"
#include "files/parse.h"
#include "files/spelling.h"
#include "files/step.h"

PG_FUNCTION_INFO_V1(etl_describe_files);

/* Well below the digits that a numeric holds, on either side of its point. */
#define MAX_NUMERIC_LENGTH 1000

/* In the order of preference.  A set of them is a bit mask; the empty set means text. */
enum
{
	AS_BOOLEAN,
	AS_INTEGER,
	AS_BIGINT,
	AS_NUMERIC,
	AS_DATE,
	AS_TIMESTAMP,
	AS_TIMESTAMPTZ,
	AS_NOTHING_YET /* only a column without values keeps this one */
};

#define TYPE_BIT(type) (1 << (type))
#define ANY_TYPE	   (TYPE_BIT(AS_NOTHING_YET + 1) - 1)
#define NUMBER_TYPES   (TYPE_BIT(AS_INTEGER) | TYPE_BIT(AS_BIGINT) | TYPE_BIT(AS_NUMERIC))
#define DATE_TYPES	   (TYPE_BIT(AS_DATE) | TYPE_BIT(AS_TIMESTAMP) | TYPE_BIT(AS_TIMESTAMPTZ))

static const char *const type_names[] = {"boolean", "integer",	 "bigint",	   "numeric",
										 "date",	"timestamp", "timestamptz"};

typedef struct Describer
{
	Consumer consumer;
	Run *run;
	const Format *format;
	MemoryContext memory; /* reset after each batch */
	int ncolumns;
	int *possible; /* for each column, the types that fit so far */
	char *date;	   /* being respelled */
} Describer;

/* A plus sign, a leading zero or an exponent may be part of a code. */
static int
number_types(char *text, char decimal_mark)
{
	const char *digits = text + (*text == '-');
	const char *rest;
	int64 value;

	if (!is_digit(*digits) || strlen(text) > MAX_NUMERIC_LENGTH ||
		!respell_number(text, decimal_mark) || (digits[0] == '0' && is_digit(digits[1])) ||
		(*text == '-' && strpbrk(text, "123456789") == NULL))
		return 0;
	rest = digits + strspn(digits, DIGITS);
	if (*rest == '.' && is_digit(rest[1]) && rest[1 + strspn(rest + 1, DIGITS)] == '\0')
		return TYPE_BIT(AS_NUMERIC);
	if (*rest != '\0')
		return 0;
	errno = 0;
	value = strtoi64(text, NULL, 10);
	if (errno != 0)
		return TYPE_BIT(AS_NUMERIC);
	return value == (int32) value ? NUMBER_TYPES : NUMBER_TYPES & ~TYPE_BIT(AS_INTEGER);
}

/* A time without a zone is not a timestamptz: it would depend on the session's zone. */
static int
iso_types(const char *text)
{
	Timestamp timestamp;
	DateADT date;

	if (parse_date(text, strlen(text), &date))
		return TYPE_BIT(AS_DATE) | TYPE_BIT(AS_TIMESTAMP);
	if (parse_timestamp(text, strlen(text), -1, false, &timestamp))
		return TYPE_BIT(AS_TIMESTAMP);
	return parse_timestamp(text, strlen(text), -1, true, &timestamp) ? TYPE_BIT(AS_TIMESTAMPTZ) : 0;
}

static void
respell(void *arg)
{
	Describer *describer = arg;

	describer->date = respell_date(describer->date, describer->format->date_format);
}

static int
date_types(Describer *describer, char *text)
{
	Fault fault;

	describer->date = text;
	if (describer->format->date_format != NULL &&
		!attempt(describer->run, respell, describer, &fault))
		return 0;
	return iso_types(describer->date);
}

/* Those of the possible types that the value also fits. */
static int
narrow(Describer *describer, int possible, Datum value)
{
	Field field = {.text = VARDATA_ANY(DatumGetPointer(value)),
				   .length = VARSIZE_ANY_EXHDR(DatumGetPointer(value))};
	int fitting = 0;
	char *text;

	/* In a column of any other type than text, these are NULL. */
	field = field_trim(field);
	text = pnstrdup(field.text, field.length);
	if (*text == '\0' || names_contain(describer->format->null_values, text))
		return possible;

	if (pg_strcasecmp(text, "true") == 0 || pg_strcasecmp(text, "false") == 0)
		fitting |= TYPE_BIT(AS_BOOLEAN);
	if (possible & DATE_TYPES)
		fitting |= date_types(describer, text);
	if ((possible & NUMBER_TYPES) && !(fitting & DATE_TYPES))
		fitting |= number_types(text, describer->format->decimal_mark);
	return possible & fitting;
}

static void
describe_batch(Consumer *self, const Batch *batch)
{
	Describer *describer = (Describer *) self;
	MemoryContext caller = MemoryContextSwitchTo(describer->memory);

	for (const Row *row = batch->rows; row < batch->rows + batch->nrows; row++)
	{
		for (int i = 0; i < describer->ncolumns; i++)
		{
			if (describer->possible[i] != 0 && !row->nulls[i])
				describer->possible[i] = narrow(describer, describer->possible[i], row->values[i]);
		}
	}
	MemoryContextSwitchTo(caller);
	MemoryContextReset(describer->memory);
}

static char *
describe(Run *run, const FilesStep *step)
{
	Source *source =
		files_source_create(run, run_add_report(run, "files", "files"), step, NULL, NULL);
	Describer describer = {.consumer = {.consume = describe_batch},
						   .run = run,
						   .format = step->format,
						   .ncolumns = source->shape->ncolumns};
	List *definitions = NIL;

	describer.memory = AllocSetContextCreate(run->memory, "etl describe", ALLOCSET_DEFAULT_SIZES);
	describer.possible = palloc_array(int, describer.ncolumns);
	for (int i = 0; i < describer.ncolumns; i++)
		describer.possible[i] = ANY_TYPE;
	while (source->pump(source, &describer.consumer))
		continue;
	source->close(source);

	for (int i = 0; i < describer.ncolumns; i++)
	{
		int possible = describer.possible[i];
		bool is_text = possible == 0 || possible == ANY_TYPE;

		definitions = lappend(
			definitions, psprintf("%s %s", quote_identifier(source->shape->columns[i].name),
								  is_text ? "text" : type_names[pg_rightmost_one_pos32(possible)]));
	}
	return names_join(definitions, ", ");
}

Datum
etl_describe_files(PG_FUNCTION_ARGS)
{
	FilesStep step = {.path = text_to_cstring(PG_GETARG_TEXT_PP(0)),
					  .format = format_decode(options_from_jsonb(PG_GETARG_JSONB_P(1))),
					  .other_type = &text_column,
					  .null_missing = true};
	Run *run = run_create(false);
	MemoryContext caller = MemoryContextSwitchTo(run->memory);
	ErrorContextCallback context = {error_context_stack, run_error_context, run};
	char *columns;
	text *result;

	error_context_stack = &context;
	columns = describe(run, &step);
	error_context_stack = context.previous;

	MemoryContextSwitchTo(caller);
	result = cstring_to_text(columns);
	run_destroy(run);
	PG_RETURN_TEXT_P(result);
}
