/*
 * call.h
 *		What every entry point does first and last.
 */
#ifndef ETL_CALL_H
#define ETL_CALL_H

#include "fmgr.h"

#include "plan/plan.h"

typedef struct Call
{
	Run *run;
	FlowPlan *plan;
	MemoryContext caller;
	ErrorContextCallback context;
} Call;

/* Between these two, memory is the run's and errors name the step. */
extern FlowPlan *call_begin(Call *call, Jsonb *flow, Jsonb *params, PlanGoal goal);
extern void call_end(Call *call);
extern Datum call_end_with_text(Call *call, const char *text);

/* For a call that outlives the function that began it. */
extern void call_leave(Call *call);
extern void call_enter(Call *call);

extern Jsonb *flow_argument(FunctionCallInfo fcinfo, int argument);
extern Jsonb *jsonb_argument(FunctionCallInfo fcinfo, int argument);
extern char *text_argument(FunctionCallInfo fcinfo, int argument);
extern char *required_text_argument(FunctionCallInfo fcinfo, int argument, const char *name);
extern void read_max_rejects(Run *run, FunctionCallInfo fcinfo, int argument);
extern void read_reject_arguments(FlowPlan *plan, FunctionCallInfo fcinfo, int first);
extern const Step *step_or_last(const Flow *flow, const char *name);
extern char *jsonb_literal(Jsonb *value);
extern void return_reports(FunctionCallInfo fcinfo, FlowPlan *plan);
extern void return_text(FunctionCallInfo fcinfo, const char *text);

/* save.c */
extern Jsonb *flow_from_text(const char *text);

#endif /* ETL_CALL_H */
