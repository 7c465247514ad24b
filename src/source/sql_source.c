/*
 * sql_source.c
 *		The source that runs a query.
 *
 * The query is planned only when its turn comes: by then the spools that it
 * reads have their sizes, and the consumer knows whether it can take rows in
 * parallel mode.
 */
#include "postgres.h"

#include <limits.h>

#include "access/xact.h"
#include "optimizer/cost.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/snapmgr.h"
#include "utils/tuplestore.h"

#include "compat.h"
#include "source/partial_scan.h"
#include "source/plan_reader.h"
#include "source/sql_source.h"

/*
 * The planner takes gathering rows for the leader's only work.  A leader that
 * writes them gains from whatever workers take off it.
 */
#define WRITER_GATHER_DISCOUNT 50

typedef struct QueryExecution
{
	DestReceiver receiver;
	SqlSource *source;
	QueryDesc *executor;
	PlanReader *reader; /* NULL if the plan returns a reducer's chunks */
} QueryExecution;

static bool
update_spool_sizes(Node *node, QueryEnvironment *environment)
{
	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, update_spool_sizes, environment,
								 QTW_EXAMINE_RTES_BEFORE);
	if (IsA(node, RangeTblEntry))
	{
		RangeTblEntry *entry = (RangeTblEntry *) node;

		if (entry->rtekind == RTE_NAMEDTUPLESTORE)
			entry->enrtuples =
				tuplestore_tuple_count(get_ENR(environment, entry->enrname)->reldata);
		return false;
	}
	return expression_tree_walker(node, update_spool_sizes, environment);
}

static const char *
query_text(const SqlSource *source)
{
	return psprintf("etl step \"%s\"", source->report->step);
}

/* Plan with one setting changed for the while; "setting" may be NULL. */
static PlannedStmt *
plan_query(const SqlSource *source, bool parallel, const char *setting, const char *value)
{
	int level = NewGUCNestLevel();
	PlannedStmt *plan;

	if (setting != NULL)
		(void) set_config_option(setting, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true,
								 0, false);
	plan = pg_plan_query(copyObject(source->query), query_text(source),
						 parallel ? CURSOR_OPT_PARALLEL_OK : 0, NULL);
	AtEOXact_GUC(true, level);
	return plan;
}

/* A long serial plan that does more than hand on a table's rows. */
static bool
could_use_workers(const PlannedStmt *plan)
{
	const Plan *top = plan->planTree;

	return !plan->parallelModeNeeded && max_parallel_workers_per_gather > 0 &&
		   top->total_cost > 10 * parallel_setup_cost && !IsA(top, SeqScan) && !IsA(top, Append);
}

static PlannedStmt *
choose_plan(const SqlSource *source, Consumer *consumer, bool *reduces)
{
	const char *setting = source->aggregates_apart ? "enable_partitionwise_aggregate" : NULL;
	PlannedStmt *plan;

	*reduces = false;
	if (source->environment != NULL)
		update_spool_sizes((Node *) source->query, source->environment);
	if (source->incremental)
		return plan_query(source, false, setting, "on");

	/* A reducer's workers send almost nothing, so rows cost nothing to gather. */
	if (source->reducer != NULL)
	{
		plan = plan_query(source, true, "parallel_tuple_cost", "0");
		if (!plan->parallelModeNeeded)
			return plan;
		*reduces = consumer_is_parallel_safe(consumer) &&
				   partial_scan_insert(plan, source->source.shape->ncolumns, source->reducer);
		if (*reduces)
			return plan;
	}
	plan = plan_query(source, true, setting, "on");
	if (source->run->writes && setting == NULL && could_use_workers(plan) &&
		consumer_is_parallel_safe(consumer))
		return plan_query(source, true, "parallel_tuple_cost",
						  psprintf("%g", parallel_tuple_cost / WRITER_GATHER_DISCOUNT));
	if (plan->parallelModeNeeded && !consumer_is_parallel_safe(consumer))
		plan = plan_query(source, false, setting, "on");
	return plan;
}

static bool
receive_row(TupleTableSlot *slot, DestReceiver *self)
{
	QueryExecution *execution = (QueryExecution *) self;
	SqlSource *source = execution->source;

	if (execution->reader == NULL)
	{
		const bytea *chunk = partial_scan_chunk(slot);

		if (chunk != NULL)
			source->reducer->merge(source->reducer, chunk);
	}
	else if (!plan_reader_add(execution->reader, slot))
		return true;
	run_enter(source->run, source->report);
	return true;
}

static void
receiver_startup(DestReceiver *self, int operation, TupleDesc descriptor)
{
}

static void
receiver_shutdown(DestReceiver *self)
{
}

static List *
first_positions(int count)
{
	List *positions = NIL;

	for (int i = 0; i < count; i++)
		positions = lappend_int(positions, i);
	return positions;
}

static QueryExecution *
start(SqlSource *source, Consumer *consumer, int flags)
{
	QueryExecution *execution = palloc0(sizeof(QueryExecution));
	bool reduces;
	PlannedStmt *plan = choose_plan(source, consumer, &reduces);
	/* A rejected row is recorded whole. */
	int values_read = source->run->rejects ? INT_MAX : consumer_values_read(consumer);

	execution->receiver = (DestReceiver){receive_row, receiver_startup, receiver_shutdown,
										 receiver_shutdown, DestTuplestore};
	execution->source = source;
	execution->executor =
		CreateQueryDesc(plan, query_text(source), GetActiveSnapshot(), InvalidSnapshot,
						&execution->receiver, NULL, source->environment, 0);
	ExecutorStart(execution->executor, flags);
	if (reduces)
		partial_scan_set_consumer(execution->executor->planstate, consumer);
	else
		execution->reader = plan_reader_create(execution->executor->planstate,
											   first_positions(source->source.shape->ncolumns),
											   consumer, values_read);
	return execution;
}

static bool
sql_source_pump(Source *self, Consumer *consumer)
{
	SqlSource *source = (SqlSource *) self;
	QueryExecution *execution;
	uint64 limit = source->incremental ? BATCH_ROWS : 0;

	run_enter(source->run, source->report);
	if (source->execution == NULL)
		source->execution = start(source, consumer, 0);
	execution = source->execution;
	if (execution->reader != NULL && execution->reader->reads_pages)
		return plan_reader_pump(execution->reader);

	compat_executor_run(execution->executor, limit);
	if (execution->reader != NULL)
		plan_reader_flush(execution->reader);
	return source->incremental && execution->executor->estate->es_processed == limit;
}

static void
sql_source_close(Source *self)
{
	SqlSource *source = (SqlSource *) self;
	QueryDesc *executor;

	if (source->execution == NULL)
		return;
	executor = source->execution->executor;
	ExecutorFinish(executor);
	ExecutorEnd(executor);
	FreeQueryDesc(executor);
}

/* The caller of pump and explain must have made the run's snapshot active. */
SqlSource *
sql_source_create(Run *run, StepReport *report, Query *query, Shape *shape,
				  QueryEnvironment *environment)
{
	SqlSource *source = palloc0(sizeof(SqlSource));

	source->source = (Source){shape, sql_source_pump, sql_source_close};
	source->run = run;
	source->report = report;
	source->query = linitial_node(Query, pg_rewrite_query(query));
	source->environment = environment;
	footprint_add(&run->reads, (Node *) source->query);
	return source;
}

/* The lines of the plan that a run would use. */
List *
sql_source_explain(SqlSource *source, Consumer *consumer)
{
	QueryExecution *execution = start(source, consumer, EXEC_FLAG_EXPLAIN_ONLY);
	ExplainState *explain = NewExplainState();
	List *lines = NIL;
	char *rest;

	explain->costs = false;
	explain->verbose = source->aggregates_apart; /* to show the remote SQL */
	ExplainPrintPlan(explain, execution->executor);
	for (char *line = strtok_r(explain->str->data, "\n", &rest); line != NULL;
		 line = strtok_r(NULL, "\n", &rest))
		lines = lappend(lines, line);
	if (execution->reader != NULL && execution->reader->reads_pages)
		lines = lappend(lines, "Read: a page at a time");
	if (execution->reader != NULL && execution->reader->prefetch != NULL)
		lines = lappend(lines, "Join: buckets fetched ahead");
	ExecutorEnd(execution->executor);
	FreeQueryDesc(execution->executor);
	return lines;
}

/* An estimate tells something of the data, so it takes the rights that EXPLAIN does. */
double
sql_source_estimate(SqlSource *source)
{
	QueryDesc *executor;
	double rows;

	source->incremental = true;
	PushActiveSnapshot(run_snapshot(source->run));
	executor = start(source, &discarding_consumer, EXEC_FLAG_EXPLAIN_ONLY)->executor;
	rows = executor->plannedstmt->planTree->plan_rows;
	ExecutorEnd(executor);
	FreeQueryDesc(executor);
	PopActiveSnapshot();
	return rows;
}
