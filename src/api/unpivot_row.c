/*
 * unpivot_row.c
 *		etl.unpivot_row: an unpivot of one row at a time.
 *
 * It is called once for each row of a query, so the flow is planned once and
 * kept with the function, and each call pushes a batch of one row through it.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "api/rows.h"
#include "core/names.h"
#include "flow/build.h"

PG_FUNCTION_INFO_V1(etl_unpivot_row);

enum
{
	ARGUMENT_ROW,
	ARGUMENT_VALUE_TYPE,
	ARGUMENT_COLUMNS,
	ARGUMENT_NULLS
};

typedef struct RowUnpivot
{
	Call call;
	uint64 row_type; /* changes with the type's definition */
	char *columns;
	char *nulls;
	TupleDesc descriptor;
	Row row;
	Consumer *entry;
	ResultSink sink;
} RowUnpivot;

static Jsonb *
unpivot_flow(const char *columns, const char *nulls, Oid value_type)
{
	FlowBuilder builder;

	builder_begin_flow(&builder);
	builder_begin_step(&builder, "unpivot");
	builder_add_text(&builder, "name", "unpivot_row");
	builder_add_text(&builder, "keep", "");
	builder_add_text(&builder, "names_to", "name");
	builder_add_text(&builder, "values_to",
					 psprintf("value %s", format_type_with_typemod(value_type, -1)));
	builder_add_text(&builder, "index_to", "index");
	if (columns != NULL)
		builder_add_text(&builder, "columns", columns);
	if (nulls != NULL)
		builder_add_text(&builder, "nulls", nulls);
	return builder_end_flow(&builder);
}

/* The plan is never ended, so it must hold nothing but memory: no subquery may be in it. */
static void
require_plain_columns(const Step *step)
{
	ListCell *cell;

	foreach(cell, step->columns)
	{
		if (!IsA(lfirst_node(ResTarget, cell)->val, ColumnRef))
			ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
							errmsg("etl.unpivot_row takes only column names, with optional labels"),
							errhint("Use etl.unpivot for groups and expressions.")));
	}
}

/* The literal in ROW(1, 'a') has no type yet, and is taken as text. */
static Shape *
record_shape(TupleDesc descriptor)
{
	Shape *shape = shape_from_descriptor(descriptor);

	for (Column *column = shape->columns; column < shape->columns + shape->ncolumns; column++)
	{
		if (column->type == UNKNOWNOID)
			*column = (Column){column->name, TEXTOID, -1, DEFAULT_COLLATION_OID};
	}
	return shape;
}

static RowUnpivot *
prepare(FunctionCallInfo fcinfo, HeapTupleHeader record, const char *columns, const char *nulls)
{
	MemoryContext caller = MemoryContextSwitchTo(fcinfo->flinfo->fn_mcxt);
	Run *run = run_create(false);
	RowUnpivot *unpivot = MemoryContextAllocZero(run->memory, sizeof(RowUnpivot));
	FlowPlan *plan;

	MemoryContextSwitchTo(caller);
	unpivot->call.run = run;
	call_enter(&unpivot->call);
	unpivot->columns = columns ? pstrdup(columns) : NULL;
	unpivot->nulls = nulls ? pstrdup(nulls) : NULL;
	unpivot->descriptor = lookup_rowtype_tupdesc_copy(HeapTupleHeaderGetTypeId(record),
													  HeapTupleHeaderGetTypMod(record));
	unpivot->row.values = palloc_array(Datum, unpivot->descriptor->natts);
	unpivot->row.nulls = palloc_array(bool, unpivot->descriptor->natts);
	unpivot->sink.consumer.consume = result_sink_consume;
	unpivot->sink.descriptor =
		CreateTupleDescCopy(((ReturnSetInfo *) fcinfo->resultinfo)->expectedDesc);

	plan = plan_create(
		run,
		flow_decode(
			run,
			unpivot_flow(columns, nulls, get_fn_expr_argtype(fcinfo->flinfo, ARGUMENT_VALUE_TYPE)),
			false),
		GOAL_ROWS);
	plan->upto = linitial(plan->flow->steps);
	require_plain_columns(plan->upto);
	plan_flow(plan, rowset_of_outlet(record_shape(unpivot->descriptor), &unpivot->entry));
	rowset_feed(plan, plan->result, &unpivot->sink.consumer);
	call_leave(&unpivot->call);
	return unpivot;
}

static void
deform(RowUnpivot *unpivot, HeapTupleHeader record)
{
	HeapTupleData tuple = {.t_len = HeapTupleHeaderGetDatumLength(record), .t_data = record};
	Row *row = &unpivot->row;

	heap_deform_tuple(&tuple, unpivot->descriptor, row->values, row->nulls);
	for (int attribute = 0, column = 0; attribute < unpivot->descriptor->natts; attribute++)
	{
		Form_pg_attribute field = TupleDescAttr(unpivot->descriptor, attribute);

		row->values[column] = row->values[attribute];
		row->nulls[column] = row->nulls[attribute];
		if (field->atttypid == UNKNOWNOID && !row->nulls[column])
			row->values[column] = CStringGetTextDatum(DatumGetCString(row->values[column]));
		column += !field->attisdropped;
	}
}

Datum
etl_unpivot_row(PG_FUNCTION_ARGS)
{
	RowUnpivot *unpivot = fcinfo->flinfo->fn_extra;
	const char *columns = text_argument(fcinfo, ARGUMENT_COLUMNS);
	const char *nulls = text_argument(fcinfo, ARGUMENT_NULLS);
	HeapTupleHeader record;
	uint64 row_type;

	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	if (PG_ARGISNULL(ARGUMENT_ROW))
		return (Datum) 0;
	record = PG_GETARG_HEAPTUPLEHEADER(ARGUMENT_ROW);
	row_type = assign_record_type_identifier(HeapTupleHeaderGetTypeId(record),
											 HeapTupleHeaderGetTypMod(record));
	if (unpivot == NULL || unpivot->row_type != row_type ||
		!names_equal(unpivot->columns, columns) || !names_equal(unpivot->nulls, nulls))
	{
		fcinfo->flinfo->fn_extra = NULL;
		if (unpivot != NULL)
			run_destroy(unpivot->call.run);
		unpivot = fcinfo->flinfo->fn_extra = prepare(fcinfo, record, columns, nulls);
		unpivot->row_type = row_type;
	}

	deform(unpivot, record);
	unpivot->sink.store = ((ReturnSetInfo *) fcinfo->resultinfo)->setResult;
	call_enter(&unpivot->call);
	unpivot->entry->consume(unpivot->entry, &(Batch){1, &unpivot->row});
	call_leave(&unpivot->call);
	return (Datum) 0;
}
