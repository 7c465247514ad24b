/*
 * table_uses.c
 *		Refusing a table that a run would use as two of target, ledger and reject table.
 */
#include "postgres.h"

#include "catalog/namespace.h"

#include "plan/steps.h"

/* Is it one table, or would it be once it has been created? */
static bool
is_same_table(const RangeVar *a, const RangeVar *b)
{
	Oid first;
	Oid second;

	if (strcmp(a->relname, b->relname) != 0)
		return false;
	first = RangeVarGetRelid(a, NoLock, true);
	second = RangeVarGetRelid(b, NoLock, true);
	if (OidIsValid(first) || OidIsValid(second))
		return first == second;
	return RangeVarGetCreationNamespace(a) == RangeVarGetCreationNamespace(b);
}

static void
require_apart(const List *tables, const char *use, const List *others, const char *other_use)
{
	ListCell *table;
	ListCell *other;

	foreach(table, tables)
	{
		foreach(other, others)
		{
			if (is_same_table(lfirst(table), lfirst(other)))
				ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
								errmsg("table \"%s\" cannot be both %s and %s",
									   lfirst_node(RangeVar, table)->relname, use, other_use),
								errhint("Name another table as %s; it is created when missing.",
										other_use)));
		}
	}
}

void
plan_check_table_uses(FlowPlan *plan)
{
	List *targets = NIL;
	List *ledgers = NIL;
	List *rejects = NIL;
	ListCell *cell;

	foreach(cell, plan->flow->all_steps)
	{
		const Step *step = lfirst(cell);

		run_enter(plan->run, report_of(plan, step));
		if (step->kind == STEP_OUTPUT)
			targets = lappend(targets, fragment_table_name("target", step->output.target));
		else if (step->kind == STEP_FILES && files_step_ledger(step->files) != NULL)
			ledgers = lappend(ledgers, unconstify(RangeVar *, files_step_ledger(step->files)));
	}
	run_enter(plan->run, NULL);
	if (plan->reject_table != NULL)
		rejects = list_make1(fragment_table_name("rejects", plan->reject_table));
	require_apart(targets, "a target", ledgers, "a ledger");
	require_apart(targets, "a target", rejects, "the reject table");
	require_apart(ledgers, "a ledger", rejects, "the reject table");
}
