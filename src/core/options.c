/*
 * options.c
 *		Typed access to the members of a jsonb object in a flow value.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "core/names.h"
#include "core/options.h"

void
options_damaged(const char *detail)
{
	ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("invalid flow value"),
					errdetail("%s", detail),
					errhint("Build flows with etl.flow and the etl.step_* functions.")));
}

Options *
options_from_jsonb(Jsonb *value)
{
	if (!JB_ROOT_IS_OBJECT(value))
		options_damaged("It is not a JSON object.");
	return &value->root;
}

static char *
string_of(const JsonbValue *value)
{
	return pnstrdup(value->val.string.val, value->val.string.len);
}

/* Refuse members other than these, a NULL-terminated array: a misspelt one would be ignored. */
void
options_allow(Options *options, const char *const *keys)
{
	JsonbIterator *iterator = JsonbIteratorInit(options);
	JsonbIteratorToken token;
	JsonbValue value;

	while ((token = JsonbIteratorNext(&iterator, &value, true)) != WJB_DONE)
	{
		const char *const *known = keys;
		char *key;

		if (token != WJB_KEY)
			continue;
		key = string_of(&value);
		while (*known != NULL && strcmp(*known, key) != 0)
			known++;
		if (*known == NULL)
			options_damaged(psprintf("Member \"%s\" is unknown.", text_for_message(key)));
	}
}

static JsonbValue *
member(Options *options, const char *key)
{
	JsonbValue *value = getKeyJsonValueFromContainer(options, key, strlen(key), NULL);

	return value == NULL || value->type == jbvNull ? NULL : value;
}

static JsonbValue *
expect(JsonbValue *value, enum jbvType type, const char *key)
{
	enum jbvType found = value->type;

	if (found == jbvBinary)
		found = JsonContainerIsObject(value->val.binary.data) ? jbvObject : jbvArray;
	if (found != type)
		options_damaged(psprintf("Member \"%s\" holds a JSON %s.", key, JsonbTypeName(value)));
	return value;
}

static int
int_of(JsonbValue *value, const char *key)
{
	Numeric number = expect(value, jbvNumeric, key)->val.numeric;

	return DatumGetInt32(DirectFunctionCall1(numeric_int4, NumericGetDatum(number)));
}

bool
option_is_set(Options *options, const char *key)
{
	return member(options, key) != NULL;
}

char *
option_text(Options *options, const char *key)
{
	JsonbValue *value = member(options, key);

	return value ? string_of(expect(value, jbvString, key)) : NULL;
}

char *
option_required_text(Options *options, const char *key)
{
	char *text = option_text(options, key);

	if (text == NULL)
		ereport(ERROR,
				(errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED), errmsg("%s must not be null", key)));
	return text;
}

bool
option_bool(Options *options, const char *key, bool otherwise)
{
	JsonbValue *value = member(options, key);

	return value ? expect(value, jbvBool, key)->val.boolean : otherwise;
}

int
option_int(Options *options, const char *key, int otherwise)
{
	JsonbValue *value = member(options, key);

	return value ? int_of(value, key) : otherwise;
}

/* The position of the member's word in a NULL-terminated array.  The first is the default. */
int
option_choice(Options *options, const char *key, const char *const *choices)
{
	char *text = option_text(options, key);
	List *allowed = NIL;

	for (int i = 0; choices[i] != NULL; i++)
	{
		if (text == NULL || pg_strcasecmp(text, choices[i]) == 0)
			return i;
	}
	for (int i = 0; choices[i] != NULL; i++)
		allowed = lappend(allowed, psprintf("'%s'", choices[i]));
	ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("invalid value for %s: \"%s\"", key, text_for_message(text)),
					errhint("Valid values are %s.", names_join(allowed, ", "))));
}

Options *
option_object(Options *options, const char *key)
{
	JsonbValue *value = member(options, key);

	return value ? expect(value, jbvObject, key)->val.binary.data : NULL;
}

static List *
elements(Options *options, const char *key)
{
	JsonbValue *value = member(options, key);
	JsonbContainer *array;
	List *result = NIL;

	if (value == NULL)
		return NIL;
	array = expect(value, jbvArray, key)->val.binary.data;
	for (uint32 i = 0; i < JsonContainerSize(array); i++)
		result = lappend(result, getIthJsonbValueFromContainer(array, i));
	return result;
}

List *
option_objects(Options *options, const char *key)
{
	List *result = elements(options, key);
	ListCell *cell;

	foreach(cell, result)
		lfirst(cell) = expect(lfirst(cell), jbvObject, key)->val.binary.data;
	return result;
}

/* C strings; a NULL pointer stands for a null element. */
List *
option_texts(Options *options, const char *key)
{
	List *result = elements(options, key);
	ListCell *cell;

	foreach(cell, result)
	{
		JsonbValue *value = lfirst(cell);

		lfirst(cell) = value->type == jbvNull ? NULL : string_of(expect(value, jbvString, key));
	}
	return result;
}

List *
option_ints(Options *options, const char *key)
{
	List *result = NIL;
	ListCell *cell;

	foreach(cell, elements(options, key))
		result = lappend_int(result, int_of(lfirst(cell), key));
	return result;
}

/* A member of a call's "params", which may be NULL, as text.  NULL for a JSON null. */
char *
parameter_text(Jsonb *params, const char *name)
{
	JsonbValue *value =
		params ? getKeyJsonValueFromContainer(&params->root, name, strlen(name), NULL) : NULL;
	Jsonb *json;

	if (value == NULL)
		ereport(ERROR, (errcode(ERRCODE_UNDEFINED_PARAMETER),
						errmsg("no value was given for parameter \"%s\"", text_for_message(name)),
						errhint("Pass it in params, a JSON object with a member of that name.")));
	if (value->type == jbvNull)
		return NULL;
	if (value->type == jbvString)
		return string_of(value);
	json = JsonbValueToJsonb(value);
	return JsonbToCString(NULL, &json->root, VARSIZE(json));
}
