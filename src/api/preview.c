/*
 * preview.c
 *		etl.preview: the first rows of a step, with nothing written.
 */
#include "postgres.h"

#include "access/xact.h"
#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/resowner.h"

#include "api/call.h"
#include "core/names.h"
#include "core/rejects.h"

PG_FUNCTION_INFO_V1(etl_preview);

#define MAX_SHOWN_REJECTS 10

/* Stands in for a reject table. */
typedef struct RejectNotices
{
	Consumer consumer;
	const Run *run;
} RejectNotices;

typedef struct Preview
{
	Consumer consumer;
	FunctionCallInfo fcinfo;
	Run *run;
	const Shape *shape;
	int rows_wanted;
} Preview;

static void
preview_consume(Consumer *self, const Batch *batch)
{
	Preview *preview = (Preview *) self;

	for (int i = 0; i < batch->nrows && preview->rows_wanted > 0; i++, preview->rows_wanted--)
		return_text(preview->fcinfo, row_as_json(preview->shape, &batch->rows[i]));
	preview->run->satisfied = preview->rows_wanted == 0;
}

static char *
reject_value(const Row *reject, const char *name)
{
	const Shape *shape = rejects_shape();
	int column = shape_find_exact(shape, name);

	return value_for_message(reject->values[column], false, shape->columns[column].type);
}

/* Rejects come one at a time. */
static void
notice_reject(Consumer *self, const Batch *batch)
{
	const Row *reject = batch->rows;

	if (((RejectNotices *) self)->run->nrejects <= MAX_SHOWN_REJECTS)
		ereport(NOTICE, (errmsg("step \"%s\" rejects a row: %s", reject_value(reject, "step"),
								reject_value(reject, "reason")),
						 errdetail("The row is %s.", reject_value(reject, "data"))));
}

static void
show_rows(FunctionCallInfo fcinfo)
{
	Preview preview = {{preview_consume},
					   fcinfo,
					   .rows_wanted = PG_ARGISNULL(2) ? PG_INT32_MAX : PG_GETARG_INT32(2)};
	Call call;
	FlowPlan *plan =
		call_begin(&call, flow_argument(fcinfo, 0), jsonb_argument(fcinfo, 3), GOAL_ROWS);
	RejectNotices notices = {{notice_reject}, call.run};
	Rowset *rows;

	if (preview.rows_wanted < 0)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("max_rows must not be negative")));
	read_max_rejects(call.run, fcinfo, 4);
	if (call.run->max_rejects != 0)
		call.run->rejects = &notices.consumer;
	plan->upto = step_or_last(plan->flow, text_argument(fcinfo, 1));
	plan->incremental = true;
	plan_flow(plan, NULL);
	rows = rowset_limit(plan, rowset_unhidden(plan, plan->result), preview.rows_wanted);
	preview.run = call.run;
	preview.shape = rows->shape;
	rowset_feed(plan, rows, &preview.consumer);
	plan_execute(plan);
	if (call.run->nrejects > MAX_SHOWN_REJECTS)
		ereport(NOTICE, (errmsg("%lld rows were rejected in all", (long long) call.run->nrejects)));
	call_end(&call);
}

/*
 * A function in a fragment could write.  Read-only mode refuses most such
 * writes, and rolling back undoes those to temporary tables.
 */
Datum
etl_preview(PG_FUNCTION_ARGS)
{
	MemoryContext memory = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	ErrorData *volatile error = NULL;

	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(memory);
	PG_TRY();
	{
		XactReadOnly = true;
		show_rows(fcinfo);
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(memory);
		error = CopyErrorData();
		FlushErrorState();
	}
	PG_END_TRY();
	RollbackAndReleaseCurrentSubTransaction();
	MemoryContextSwitchTo(memory);
	CurrentResourceOwner = owner;
	if (error != NULL)
		ReThrowError(error);
	return (Datum) 0;
}
