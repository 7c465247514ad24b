/*
 * rows.c
 *		The functions that return a flow's rows to their caller.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "funcapi.h"
#include "utils/builtins.h"

#include "api/rows.h"
#include "core/names.h"
#include "flow/build.h"

PG_FUNCTION_INFO_V1(etl_rows);
PG_FUNCTION_INFO_V1(etl_pivot);
PG_FUNCTION_INFO_V1(etl_unpivot);
PG_FUNCTION_INFO_V1(etl_split);

/* The arguments after "source", in the order of each function's signature. */
static const char *const pivot_arguments[] = {"row_keys", "names_from", "values_from",
											  "extras",	  "names",		"name_format",
											  "fill",	  "unmatched",	NULL};
static const char *const unpivot_arguments[] = {"columns",	 "pattern",	 "keep",  "names_to",
												"values_to", "index_to", "nulls", NULL};
static const char *const split_arguments[] = {"routes", "match", "on_null", "unmatched", NULL};

static Oid
argument_type(const char *name)
{
	return strcmp(name, "names") == 0	 ? TEXTARRAYOID
		   : strcmp(name, "routes") == 0 ? JSONBARRAYOID
										 : TEXTOID;
}

/* A source step, then one step of the function's own name. */
static Jsonb *
reshaping_flow(const char *function, const NullableDatum *arguments)
{
	const char *const *names = strcmp(function, "pivot") == 0	  ? pivot_arguments
							   : strcmp(function, "unpivot") == 0 ? unpivot_arguments
																  : split_arguments;
	FlowBuilder builder;

	builder_begin_flow(&builder);
	builder_begin_step(&builder, "source");
	if (!arguments[0].isnull)
		builder_add_value(&builder, "source", arguments[0].value, TEXTOID);
	builder_begin_step(&builder, function);
	for (int i = 0; names[i] != NULL; i++)
	{
		if (!arguments[i + 1].isnull)
			builder_add_value(&builder, names[i], arguments[i + 1].value, argument_type(names[i]));
	}
	return builder_end_flow(&builder);
}

Request
request_from_arguments(const char *function, const NullableDatum *arguments)
{
	if (strcmp(function, "rows") != 0)
		return (Request){reshaping_flow(function, arguments)};
	if (arguments[0].isnull)
		ereport(ERROR, (errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED), errmsg("flow must not be null")));
	return (Request){DatumGetJsonbP(arguments[0].value),
					 arguments[1].isnull ? NULL : DatumGetJsonbP(arguments[1].value),
					 arguments[2].isnull ? NULL : TextDatumGetCString(arguments[2].value)};
}

/* The caller's list may leave columns out; that much it shows by itself. */
static Rowset *
match_callers_columns(FlowPlan *plan, Shape *wanted)
{
	Rowset *rows = rowset_named_apart(plan, plan->result);
	const int *columns = shape_match(wanted, rows->shape);

	for (int i = 0; i < wanted->ncolumns; i++)
	{
		if (columns[i] == NO_COLUMN)
			ereport(ERROR,
					(errcode(ERRCODE_UNDEFINED_COLUMN),
					 errmsg("the column definition list has column \"%s\", but the rows do not",
							wanted->columns[i].name),
					 errdetail("Their columns are %s.", shape_list_names(rows->shape))));
	}
	return rowset_convert(plan, rows->report, rows, wanted, columns);
}

/* Begin the call and plan it.  The sink will get rows of the wanted columns. */
void
plan_rows(Call *call, Request request, TupleDesc wanted, Consumer *sink, bool incremental)
{
	FlowPlan *plan = call_begin(call, request.flow, request.params, GOAL_ROWS);
	Shape *shape = shape_from_descriptor(wanted);

	plan->upto = step_or_last(plan->flow, request.upto);
	plan->wanted = shape;
	plan->incremental = incremental;
	plan_flow(plan, NULL);
	rowset_feed(plan, match_callers_columns(plan, shape), sink);
}

/* There is no report, so say what the caller asked to skip. */
void
notice_skipped_rows(const FlowPlan *plan)
{
	ListCell *cell;

	run_enter(plan->run, NULL);
	foreach(cell, plan->flow->all_steps)
	{
		const Step *step = lfirst(cell);
		const StepReport *report = plan->reports[step->number];

		if (report->rows_skipped > 0 &&
			(step->kind == STEP_PIVOT || step->kind == STEP_SPLIT || step->kind == STEP_LOOKUP))
			ereport(
				NOTICE,
				(errmsg_plural("step \"%s\" skipped %lld row", "step \"%s\" skipped %lld rows",
							   report->rows_skipped, report->step,
							   (long long) report->rows_skipped),
				 step->kind == STEP_PIVOT ? errdetail("%s", (char *) linitial(report->notes)) : 0));
	}
}

void
result_sink_consume(Consumer *self, const Batch *batch)
{
	const ResultSink *sink = (ResultSink *) self;

	for (int i = 0; i < batch->nrows; i++)
		tuplestore_putvalues(sink->store, sink->descriptor, batch->rows[i].values,
							 batch->rows[i].nulls);
}

static Datum
return_rows(FunctionCallInfo fcinfo, const char *function)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	ResultSink sink = {{result_sink_consume}};
	Call call;

	if (result == NULL || !IsA(result, ReturnSetInfo) || result->expectedDesc == NULL)
		ereport(ERROR, (errcode(ERRCODE_SYNTAX_ERROR),
						errmsg("etl.%s needs a column definition list", function),
						errhint("Call it in FROM, followed by AS t(name type, ...).")));
	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	sink.store = result->setResult;
	sink.descriptor = result->setDesc;

	plan_rows(&call, request_from_arguments(function, fcinfo->args), result->setDesc,
			  &sink.consumer, false);
	plan_execute(call.plan);
	notice_skipped_rows(call.plan);
	call_end(&call);
	return (Datum) 0;
}

Datum
etl_rows(PG_FUNCTION_ARGS)
{
	return return_rows(fcinfo, "rows");
}

Datum
etl_pivot(PG_FUNCTION_ARGS)
{
	return return_rows(fcinfo, "pivot");
}

Datum
etl_unpivot(PG_FUNCTION_ARGS)
{
	return return_rows(fcinfo, "unpivot");
}

Datum
etl_split(PG_FUNCTION_ARGS)
{
	return return_rows(fcinfo, "split");
}
