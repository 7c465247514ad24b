/*
 * group_functions.c
 *		What the server's own aggregation calls for etl.pivot_agg and etl.pivot_jsonb.
 *
 * The two aggregates differ only in their final functions.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "core/function.h"
#include "core/names.h"
#include "pivot/datum_io.h"
#include "pivot/group_result.h"

PG_FUNCTION_INFO_V1(etl_pivot_agg_add);
PG_FUNCTION_INFO_V1(etl_pivot_jsonb_add);
PG_FUNCTION_INFO_V1(etl_pivot_group_combine);
PG_FUNCTION_INFO_V1(etl_pivot_group_serialize);
PG_FUNCTION_INFO_V1(etl_pivot_group_deserialize);
PG_FUNCTION_INFO_V1(etl_pivot_agg_result);
PG_FUNCTION_INFO_V1(etl_pivot_jsonb_result);

/* Kept with the transition function. */
typedef struct Call
{
	GroupCommon *common;
	text *how;			/* as first seen, or NULL */
	bool is_literal[2]; /* a name or value of unknown type arrives as a C string */
} Call;

static MemoryContext
aggregate_memory(FunctionCallInfo fcinfo)
{
	MemoryContext memory;

	if (!AggCheckCallContext(fcinfo, &memory))
		elog(ERROR, "a pivot aggregate's function was called outside an aggregate");
	return memory;
}

static GroupCommon *
create_common(const GroupKind *kind, MemoryContext memory)
{
	MemoryContext caller = MemoryContextSwitchTo(memory);
	GroupCommon *common = group_common_create(kind, (GroupColumns){0, 1, NO_COLUMN});

	MemoryContextSwitchTo(caller);
	return common;
}

/* Could it be the call whose transition function this is? */
static bool
may_be_calling(const WindowFunc *call, FunctionCallInfo fcinfo)
{
	if (call->inputcollid != PG_GET_COLLATION() || list_length(call->args) != PG_NARGS() - 1 ||
		!(is_etl_function(call->winfnoid, "pivot_agg") ||
		  is_etl_function(call->winfnoid, "pivot_jsonb")))
		return false;
	for (int i = 1; i < PG_NARGS(); i++)
	{
		if (exprType(list_nth(call->args, i - 1)) != get_fn_expr_argtype(fcinfo->flinfo, i))
			return false;
	}
	return true;
}

/* A window does not say which of its calls is at work, so all that might be have to agree. */
static Oid
collation_in_window(FunctionCallInfo fcinfo, int argument)
{
	List *collations = NIL;
	ListCell *cell;

	foreach(cell, castNode(WindowAggState, fcinfo->context)->funcs)
	{
		const WindowFunc *call = ((WindowFuncExprState *) lfirst(cell))->wfunc;

		if (may_be_calling(call, fcinfo))
			collations = list_append_unique_oid(collations,
												exprCollation(list_nth(call->args, argument - 1)));
	}
	if (list_length(collations) > 1)
		ereport(
			ERROR,
			(errcode(ERRCODE_INDETERMINATE_COLLATION),
			 errmsg(
				 "two pivot aggregates over one window differ in the collations of their arguments"),
			 errhint("Compute one of them in a subquery.")));
	return collations != NIL ? linitial_oid(collations) : PG_GET_COLLATION();
}

/* Each argument keeps its own collation, where the server would give one for the whole call. */
static void
describe_argument(FunctionCallInfo fcinfo, int argument, Oid *type, Oid *collation)
{
	const Aggref *call = AggGetAggref(fcinfo);

	*type = get_fn_expr_argtype(fcinfo->flinfo, argument);
	*collation =
		call ? exprCollation((Node *) list_nth_node(TargetEntry, call->args, argument - 1)->expr)
			 : collation_in_window(fcinfo, argument);
	if (*type == UNKNOWNOID)
		*type = TEXTOID;
	if (!type_is_collatable(*type))
		*collation = InvalidOid;
	else if (!OidIsValid(*collation))
		*collation = DEFAULT_COLLATION_OID;
}

static Call *
begin_call(FunctionCallInfo fcinfo, int name_argument, const text *how)
{
	MemoryContext memory = fcinfo->flinfo->fn_mcxt;
	Call *call = MemoryContextAllocZero(memory, sizeof(Call));
	GroupKind kind = {.reduction = REDUCE_ONE};

	if (how != NULL && !reduction_by_name(text_to_cstring(how), &kind.reduction))
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				 errmsg("invalid value for how: \"%s\"", text_for_message(text_to_cstring(how))),
				 errhint("Valid values are 'sum', 'count', 'min', 'max', 'avg'.")));
	describe_argument(fcinfo, name_argument, &kind.name_type, &kind.name_collation);
	describe_argument(fcinfo, name_argument + 1, &kind.value_type, &kind.value_collation);
	for (int i = 0; i < 2; i++)
		call->is_literal[i] = get_fn_expr_argtype(fcinfo->flinfo, name_argument + i) == UNKNOWNOID;
	call->common = create_common(&kind, memory);
	if (how != NULL)
		call->how = (text *) DatumGetPointer(datum_keep(PointerGetDatum(how), false, -1, memory));
	return call;
}

static COMPAT_NORETURN void
report_changing_how(void)
{
	ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("\"how\" must be the same for every row")));
}

/* A function's state argument, with every row added; NULL if there were none. */
static const CellGroup *
settled_group(FunctionCallInfo fcinfo)
{
	CellGroup *group = PG_ARGISNULL(0) ? NULL : (CellGroup *) PG_GETARG_POINTER(0);

	(void) aggregate_memory(fcinfo);
	if (group != NULL)
		group_finish_rows(group->common);
	return group;
}

static inline Datum
add_row(FunctionCallInfo fcinfo, int name_argument)
{
	MemoryContext memory = aggregate_memory(fcinfo);
	int how_argument = name_argument + 2;
	const text *how = PG_NARGS() > how_argument && !PG_ARGISNULL(how_argument)
						  ? PG_GETARG_TEXT_PP(how_argument)
						  : NULL;
	CellGroup *group = PG_ARGISNULL(0) ? NULL : (CellGroup *) PG_GETARG_POINTER(0);
	Call *call = fcinfo->flinfo->fn_extra;
	Datum values[2];
	bool nulls[2];
	Row row = {.values = values, .nulls = nulls};

	if (unlikely(call == NULL))
		call = fcinfo->flinfo->fn_extra = begin_call(fcinfo, name_argument, how);
	if (how == NULL || call->how == NULL
			? how != call->how
			: VARSIZE_ANY_EXHDR(how) != VARSIZE_ANY_EXHDR(call->how) ||
				  memcmp(VARDATA_ANY(how), VARDATA_ANY(call->how), VARSIZE_ANY_EXHDR(how)) != 0)
		report_changing_how();

	for (int i = 0; i < 2; i++)
	{
		values[i] = PG_GETARG_DATUM(name_argument + i);
		nulls[i] = PG_ARGISNULL(name_argument + i);
		if (unlikely(call->is_literal[i]) && !nulls[i])
			values[i] = CStringGetTextDatum(DatumGetCString(values[i]));
	}
	group_add_row(call->common, &group, &row, memory);
	PG_RETURN_POINTER(group);
}

/* (state, shape, name, value [, how]) */
Datum
etl_pivot_agg_add(PG_FUNCTION_ARGS)
{
	return add_row(fcinfo, 2);
}

/* (state, name, value [, how]) */
Datum
etl_pivot_jsonb_add(PG_FUNCTION_ARGS)
{
	return add_row(fcinfo, 1);
}

/* The kind, then the cells. */
Datum
etl_pivot_group_serialize(PG_FUNCTION_ARGS)
{
	const CellGroup *group = settled_group(fcinfo);
	StringInfoData out;

	initStringInfo(&out);
	out.len = VARHDRSZ;
	bytes_write(&out, &group->common->kind, sizeof(GroupKind));
	group_write(group, &out);
	SET_VARSIZE(out.data, out.len);
	PG_RETURN_BYTEA_P(out.data);
}

/* The result goes straight to the combine function, which reads the bytes as they are. */
Datum
etl_pivot_group_deserialize(PG_FUNCTION_ARGS)
{
	(void) aggregate_memory(fcinfo);
	PG_RETURN_POINTER(PG_GETARG_BYTEA_PP(0));
}

Datum
etl_pivot_group_combine(PG_FUNCTION_ARGS)
{
	MemoryContext memory = aggregate_memory(fcinfo);
	CellGroup *group = PG_ARGISNULL(0) ? NULL : (CellGroup *) PG_GETARG_POINTER(0);
	GroupCommon *common = fcinfo->flinfo->fn_extra;
	char *cursor;
	GroupKind kind;

	if (PG_ARGISNULL(1))
	{
		fcinfo->isnull = group == NULL;
		PG_RETURN_POINTER(group);
	}
	cursor = VARDATA_ANY(PG_GETARG_POINTER(1));
	bytes_read(&cursor, &kind, sizeof(GroupKind));
	if (common == NULL)
		common = fcinfo->flinfo->fn_extra = create_common(&kind, fcinfo->flinfo->fn_mcxt);
	if (kind.reduction != common->kind.reduction)
		report_changing_how();
	group_read(common, &group, &cursor, memory);
	PG_RETURN_POINTER(group);
}

Datum
etl_pivot_agg_result(PG_FUNCTION_ARGS)
{
	const CellGroup *group = settled_group(fcinfo);
	FmgrInfo *function = fcinfo->flinfo;

	if (group == NULL)
		PG_RETURN_NULL();
	return group_as_row(group, get_fn_expr_argtype(function, 1), &function->fn_extra,
						function->fn_mcxt);
}

Datum
etl_pivot_jsonb_result(PG_FUNCTION_ARGS)
{
	const CellGroup *group = settled_group(fcinfo);

	if (group == NULL)
		PG_RETURN_NULL();
	return group_as_jsonb(group, &fcinfo->flinfo->fn_extra, fcinfo->flinfo->fn_mcxt);
}
