/*
 * kept_statements.c
 *		The statements that go with a key probe, whose plans suit any number of rows.
 *
 * Left to itself, the planner joins many changed rows to their table by hashing
 * one side.  Following the index that the probe has just read is quicker and
 * needs no memory.  It is a real UPDATE by key all the same, so triggers,
 * rights and concurrent changes are the server's business.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/guc.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "core/execute.h"
#include "output/kept_statements.h"
#include "output/plan_cache.h"

/* Fail as the SELECT would for lack of rights, without running it. */
void
check_rights_to_read(const Destination *destination, const char *sql)
{
	PlannedStmt *plan =
		linitial_node(PlannedStmt, cached_statements(CMD_SELECT, destination, sql, NULL));
	QueryDesc *executor = CreateQueryDesc(plan, sql, GetActiveSnapshot(), InvalidSnapshot,
										  None_Receiver, NULL, NULL, 0);

	ExecutorStart(executor, EXEC_FLAG_EXPLAIN_ONLY);
	ExecutorEnd(executor);
	FreeQueryDesc(executor);
}

/* Planned for one row, and with no regard for how small the table is now. */
static List *
plan_for_one_row(const Destination *destination, const char *sql, QueryEnvironment *environment)
{
	int level = NewGUCNestLevel();
	List *statements;

	(void) set_config_option("enable_seqscan", "off", PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE,
							 true, 0, false);
	statements = cached_statements(CMD_UPDATE, destination, sql, environment);
	AtEOXact_GUC(true, level);
	return statements;
}

static bool
scans_by_whole_key(const Plan *scan, int nkeys)
{
	ListCell *cell;

	if (!IsA(scan, Append))
		return IsA(scan, IndexScan) && list_length(((IndexScan *) scan)->indexqual) == nkeys;
	foreach(cell, ((Append *) scan)->appendplans)
	{
		if (!scans_by_whole_key(lfirst(cell), nkeys))
			return false;
	}
	return true;
}

static bool
looks_up_each_row(const PlannedStmt *statement, int nkeys)
{
	const Plan *join = statement->planTree != NULL ? outerPlan(statement->planTree) : NULL;

	return join != NULL && IsA(statement->planTree, ModifyTable) && IsA(join, NestLoop) &&
		   IsA(outerPlan(join), NamedTuplestoreScan) && scans_by_whole_key(innerPlan(join), nkeys);
}

/* Run an UPDATE from the rows.  Returns false, and does nothing, if its plan is any other. */
bool
update_through_index(const Destination *destination, const char *sql, Spool *rows, int64 *count)
{
	QueryEnvironment *environment = create_queryEnv();
	EphemeralNamedRelationData relation = rows->relation;
	List *statements;
	QueryDesc *executor;

	relation.md.enrtuples = 1;
	register_ENR(environment, &relation);
	statements = plan_for_one_row(destination, sql, environment);
	if (list_length(statements) != 1 ||
		!looks_up_each_row(linitial(statements), list_length(destination->key)))
		return false;

	push_statement_snapshot();
	executor = CreateQueryDesc(linitial(statements), sql, GetActiveSnapshot(), InvalidSnapshot,
							   None_Receiver, NULL, environment, 0);
	ExecutorStart(executor, 0);
	compat_executor_run(executor, 0);
	*count = (int64) executor->estate->es_processed;
	ExecutorFinish(executor);
	ExecutorEnd(executor);
	FreeQueryDesc(executor);
	PopActiveSnapshot();
	CommandCounterIncrement();
	return true;
}
