/*
 * partial_input.c
 *		Refusing the flows that are wrong when a run sees only some of the files.
 *
 * With a ledger a run sees the new files, and with commit_each_file just one.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "utils/lsyscache.h"

#include "flow/flow.h"

#define STAGING_HINT "Load the files into a table of their own first, and read that."

/* What the rows at some place in a flow stand for. */
typedef struct Coverage
{
	bool is_partial;	 /* a ledger has held back the rows of earlier files */
	const Step *summing; /* a step that has aggregated such rows, or NULL */
} Coverage;

/* Subqueries are left alone: their aggregates do not take in the flow's rows. */
static bool
calls_function_of_kind(Node *node, const char *kinds)
{
	if (node == NULL || IsA(node, SelectStmt))
		return false;
	if (IsA(node, FuncCall))
	{
		FuncCandidateList candidate = FuncnameGetCandidates(((FuncCall *) node)->funcname, -1, NIL,
															false, false, false, true);

		for (; candidate != NULL; candidate = candidate->next)
		{
			if (OidIsValid(candidate->oid) && strchr(kinds, get_func_prokind(candidate->oid)))
				return true;
		}
	}
	return raw_expression_tree_walker(node, calls_function_of_kind, unconstify(char *, kinds));
}

/* A lookup's columns are computed from its other side. */
static bool
step_calls(const Step *step, char kind)
{
	return step->kind != STEP_LOOKUP &&
		   calls_function_of_kind((Node *) list_make2(step->columns, step->keys),
								  (char[]){kind, 0});
}

/* Ranking and dropping repeats do not count: that is how the newest row of a key is chosen. */
static bool
aggregates_rows(const Step *step)
{
	return step->kind == STEP_PIVOT || step_calls(step, PROKIND_AGGREGATE);
}

static bool
is_join(const Step *step, JoinType type)
{
	return step->kind == STEP_JOIN && (step->join_type == type || step->join_type == JOIN_FULL);
}

static bool
has_ledger(const Step *step)
{
	return step->kind == STEP_FILES && files_step_ledger(step->files) != NULL;
}

static COMPAT_NORETURN void
refuse_ledger(const char *use, const char *harm, const char *hint)
{
	ereport(ERROR,
			(errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("a ledger cannot be used %s", use),
			 errdetail("%s", harm), errhint("%s", hint)));
}

static void
check_output(const Step *step, Coverage coverage)
{
	if (mode_empties_table(step->output.mode))
		refuse_ledger("with mode replace or truncate",
					  "A second run would skip every file and empty the target.",
					  "Drop the ledger, or use mode append or upsert.");
	if (coverage.summing != NULL && mode_uses_key(step->output.mode))
		refuse_ledger(
			psprintf("with totals that are written to %s by key", step->output.target),
			psprintf("In a later run, step \"%s\" would see only the new files, so its rows would "
					 "not be the totals of all.",
					 coverage.summing->name),
			STAGING_HINT);
}

static Coverage
check_chain(const List *steps, Coverage coverage)
{
	ListCell *cell;

	foreach(cell, steps)
	{
		const Step *step = lfirst(cell);
		Coverage side =
			step_has_side(step) ? check_chain(step->inner, (Coverage){0}) : (Coverage){0};

		if ((side.is_partial && (step->kind == STEP_LOOKUP || is_join(step, JOIN_LEFT))) ||
			(coverage.is_partial && is_join(step, JOIN_RIGHT)))
			refuse_ledger("on the side of a lookup or an outer join that may lack a row",
						  "A second run would skip its files and find no rows there.",
						  STAGING_HINT);
		coverage.is_partial |= side.is_partial || has_ledger(step);
		if (coverage.summing == NULL)
			coverage.summing = coverage.is_partial && aggregates_rows(step) ? step : side.summing;
		if (step->kind == STEP_OUTPUT)
			check_output(step, coverage);
		if (step->kind == STEP_SPLIT || step->kind == STEP_ROUTE)
			(void) check_chain(step->inner, coverage);
	}
	return coverage;
}

void
flow_check_ledger_use(const Flow *flow)
{
	ListCell *cell;

	foreach(cell, flow->all_steps)
	{
		if (has_ledger(lfirst(cell)))
		{
			(void) check_chain(flow->steps, (Coverage){0});
			return;
		}
	}
}

/* Would running it once for each file give other rows than running it once? */
static bool
spans_files(const Step *step)
{
	return step->kind == STEP_UNION || step->kind == STEP_GROUP || step->kind == STEP_DISTINCT ||
		   aggregates_rows(step) || step_calls(step, PROKIND_WINDOW);
}

static void
refuse_steps_across_files(const List *steps)
{
	ListCell *cell;

	foreach(cell, steps)
	{
		const Step *step = lfirst(cell);

		if (spans_files(step))
			ereport(
				ERROR,
				(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				 errmsg("step \"%s\" needs the rows of all files at once", step->name),
				 errhint(
					 "Load the files into a table with commit_each_file, and do the rest in a second job.")));
		if (step->kind == STEP_SPLIT || step->kind == STEP_ROUTE)
			refuse_steps_across_files(step->inner);
	}
}

/* For commit_each_file. */
void
flow_check_file_by_file(const Flow *flow)
{
	const Step *first = linitial(flow->steps);
	ListCell *cell;

	if (!has_ledger(first))
		ereport(
			ERROR,
			(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			 errmsg(
				 "commit_each_file needs a flow that starts with etl.step_files and has a ledger"),
			 errdetail(
				 "Without a ledger, a job that is run again after a failure would load its first files twice.")));
	foreach(cell, flow->all_steps)
	{
		if (lfirst(cell) != first && ((const Step *) lfirst(cell))->kind == STEP_FILES)
			ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
							errmsg("commit_each_file allows only one etl.step_files")));
	}
	refuse_steps_across_files(flow->steps);
}
