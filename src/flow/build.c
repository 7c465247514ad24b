/*
 * build.c
 *		Making flow values.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "funcapi.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "flow/build.h"
#include "flow/flow.h"

PG_FUNCTION_INFO_V1(etl_flow);
PG_FUNCTION_INFO_V1(etl_step);

static void
push_string(FlowBuilder *builder, JsonbIteratorToken token, const char *text)
{
	JsonbValue value = {.type = jbvString, .val.string = {strlen(text), unconstify(char *, text)}};

	pushJsonbValue(&builder->state, token, &value);
}

static void
push_container(FlowBuilder *builder, JsonbIteratorToken token, JsonbContainer *container)
{
	JsonbValue value = {.type = jbvBinary, .val.binary.data = container};

	pushJsonbValue(&builder->state, token, &value);
}

void
builder_begin_flow(FlowBuilder *builder)
{
	JsonbValue version = {.type = jbvNumeric, .val.numeric = int64_to_numeric(FLOW_FORMAT_VERSION)};

	*builder = (FlowBuilder){0};
	pushJsonbValue(&builder->state, WJB_BEGIN_OBJECT, NULL);
	push_string(builder, WJB_KEY, "version");
	pushJsonbValue(&builder->state, WJB_VALUE, &version);
	push_string(builder, WJB_KEY, "steps");
	pushJsonbValue(&builder->state, WJB_BEGIN_ARRAY, NULL);
}

static void
end_step(FlowBuilder *builder)
{
	if (builder->is_in_step)
		pushJsonbValue(&builder->state, WJB_END_OBJECT, NULL);
	builder->is_in_step = false;
}

void
builder_begin_step(FlowBuilder *builder, const char *kind)
{
	end_step(builder);
	pushJsonbValue(&builder->state, WJB_BEGIN_OBJECT, NULL);
	builder->is_in_step = true;
	builder_add_text(builder, "step", kind);
}

void
builder_add_text(FlowBuilder *builder, const char *argument, const char *text)
{
	push_string(builder, WJB_KEY, argument);
	push_string(builder, WJB_VALUE, text);
}

static int
array_elements(Datum array, Datum **values, bool **nulls)
{
	ArrayType *elements = DatumGetArrayTypeP(array);
	int count;

	/* Both text and jsonb are laid out like this. */
	deconstruct_array(elements, ARR_ELEMTYPE(elements), -1, false, TYPALIGN_INT, values, nulls,
					  &count);
	return count;
}

/* A flow, a format or a route. */
static void
push_object(FlowBuilder *builder, JsonbIteratorToken token, Datum object)
{
	push_container(builder, token, options_from_jsonb(DatumGetJsonbP(object)));
}

static void
push_array(FlowBuilder *builder, const char *argument, Datum array, bool holds_text)
{
	JsonbValue null = {.type = jbvNull};
	Datum *values;
	bool *nulls;
	int count = array_elements(array, &values, &nulls);

	pushJsonbValue(&builder->state, WJB_BEGIN_ARRAY, NULL);
	for (int i = 0; i < count; i++)
	{
		if (nulls[i] && !holds_text)
			ereport(ERROR, (errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
							errmsg("element %d of %s is null", i + 1, argument)));
		if (nulls[i])
			pushJsonbValue(&builder->state, WJB_ELEM, &null);
		else if (holds_text)
			push_string(builder, WJB_ELEM, TextDatumGetCString(values[i]));
		else
			push_object(builder, WJB_ELEM, values[i]);
	}
	pushJsonbValue(&builder->state, WJB_END_ARRAY, NULL);
}

void
builder_add_value(FlowBuilder *builder, const char *argument, Datum value, Oid type)
{
	JsonbValue scalar;

	push_string(builder, WJB_KEY, argument);
	if (type == TEXTOID)
		push_string(builder, WJB_VALUE, TextDatumGetCString(value));
	else if (type == BOOLOID || type == INT4OID)
	{
		scalar.type = type == BOOLOID ? jbvBool : jbvNumeric;
		if (type == BOOLOID)
			scalar.val.boolean = DatumGetBool(value);
		else
			scalar.val.numeric = int64_to_numeric(DatumGetInt32(value));
		pushJsonbValue(&builder->state, WJB_VALUE, &scalar);
	}
	else if (getBaseType(type) == JSONBOID)
		push_object(builder, WJB_VALUE, value);
	else if (type == TEXTARRAYOID ||
			 (type_is_array(type) && getBaseType(get_element_type(type)) == JSONBOID))
		push_array(builder, argument, value, type == TEXTARRAYOID);
	else
		ereport(ERROR, (errcode(ERRCODE_DATATYPE_MISMATCH),
						errmsg("a step's argument cannot be of type %s", format_type_be(type))));
}

Jsonb *
builder_end_flow(FlowBuilder *builder)
{
	end_step(builder);
	pushJsonbValue(&builder->state, WJB_END_ARRAY, NULL);
	return JsonbValueToJsonb(pushJsonbValue(&builder->state, WJB_END_OBJECT, NULL));
}

/* etl.flow: the steps of all the given flows, one after another. */
Datum
etl_flow(PG_FUNCTION_ARGS)
{
	FlowBuilder builder;
	Datum *flows;
	bool *nulls;
	int count = array_elements(PG_GETARG_DATUM(0), &flows, &nulls);
	ListCell *cell;

	builder_begin_flow(&builder);
	for (int i = 0; i < count; i++)
	{
		if (nulls[i])
			ereport(ERROR, (errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
							errmsg("argument %d of etl.flow is null", i + 1)));
		foreach(cell, flow_step_options(options_from_jsonb(DatumGetJsonbP(flows[i]))))
			push_container(&builder, WJB_ELEM, lfirst(cell));
	}
	PG_RETURN_JSONB_P(builder_end_flow(&builder));
}

/* etl._step(kind, argument, value, ...).  NULLs are left out, so that a flow reads well. */
Datum
etl_step(PG_FUNCTION_ARGS)
{
	FlowBuilder builder;
	Datum *values;
	Oid *types;
	bool *nulls;
	int count = extract_variadic_args(fcinfo, 1, true, &values, &types, &nulls);

	if (PG_ARGISNULL(0))
		PG_RETURN_NULL();
	builder_begin_flow(&builder);
	builder_begin_step(&builder, text_to_cstring(PG_GETARG_TEXT_PP(0)));
	for (int i = 0; i < count; i += 2)
	{
		if (i + 1 == count || nulls[i] || types[i] != TEXTOID)
			ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
							errmsg("a step's arguments must be pairs of a name and a value")));
		if (!nulls[i + 1])
			builder_add_value(&builder, TextDatumGetCString(values[i]), values[i + 1],
							  types[i + 1]);
	}
	PG_RETURN_JSONB_P(builder_end_flow(&builder));
}
