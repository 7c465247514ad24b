/*
 * files_step.c
 *		Planning a step that reads files.
 */
#include "postgres.h"

#include "operator/origin.h"
#include "plan/steps.h"

/* The step after it, or the caller, may say what types the columns have. */
Rowset *
plan_files(FlowPlan *plan, const Step *step, const Step *next)
{
	if (plan->run->rejects != NULL && plan->origin_files == NULL)
		plan->origin_files = origin_files_create();
	plan->file_sources[step->number] =
		files_source_create(plan->run, report_of(plan, step), step->files, plan_target_shape(next),
							step == plan->upto ? plan->wanted : NULL);
	return rowset_of_source(plan, plan->file_sources[step->number]);
}

/* files_source_unseen_type, if this step directly follows one that reads files. */
Oid
plan_unseen_type(const FlowPlan *plan, const Step *step)
{
	const Source *files = step->number > 0 ? plan->file_sources[step->number - 1] : NULL;

	return files ? files_source_unseen_type(files) : InvalidOid;
}
