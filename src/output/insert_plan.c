/*
 * insert_plan.c
 *		Asking the server how it would insert, and whether we can do the same.
 *
 * The real INSERT is planned for every target.  Its plan supplies defaults,
 * identity values and the checks on omitted domain columns, and shows at once
 * whether rules, views or row security have a say.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/relation.h"
#include "access/xact.h"
#include "catalog/partition.h"
#include "catalog/pg_am.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_trigger.h"
#include "parser/parsetree.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/rel.h"

#include "compat.h"
#include "core/names.h"
#include "core/spool.h"
#include "core/table.h"
#include "output/insert_plan.h"
#include "output/plan_cache.h"

/* "q.a, q.b"; or "a, b" for an empty qualifier. */
char *
qualified_columns(const Shape *shape, const char *qualifier)
{
	List *names = NIL;

	for (int i = 0; i < shape->ncolumns; i++)
		names =
			lappend(names, psprintf("%s%s", qualifier, quote_identifier(shape->columns[i].name)));
	return names_join(names, ", ");
}

/* The tables that hold rows which this one's rows, or its partitions', may point to. */
List *
referenced_tables(Oid table)
{
	List *direct = NIL;
	List *tables = NIL;
	ListCell *cell;
	ListCell *key_cell;

	foreach(cell, find_all_inheritors(table, RowExclusiveLock, NULL))
	{
		Relation relation = relation_open(lfirst_oid(cell), NoLock);

		foreach(key_cell, RelationGetFKeyList(relation))
			direct = list_append_unique_oid(direct,
											lfirst_node(ForeignKeyCacheInfo, key_cell)->confrelid);
		relation_close(relation, NoLock);
	}
	foreach(cell, direct)
	{
		tables = list_concat(tables, find_all_inheritors(lfirst_oid(cell), NoLock, NULL));
		tables = list_concat(tables, get_partition_ancestors(lfirst_oid(cell)));
	}
	return tables;
}

/* The checks, generated columns and trigger conditions that each stored row goes through. */
static List *
row_expressions(Relation relation)
{
	const TupleDesc descriptor = RelationGetDescr(relation);
	const TupleConstr *constraints = descriptor->constr;
	const TriggerDesc *triggers = relation->trigdesc;
	List *expressions = NIL;

	for (int i = 0; constraints != NULL && i < constraints->num_check; i++)
		expressions = lappend(expressions, stringToNode(constraints->check[i].ccbin));
	for (int i = 0; constraints != NULL && i < constraints->num_defval; i++)
	{
		if (TupleDescAttr(descriptor, constraints->defval[i].adnum - 1)->attgenerated)
			expressions = lappend(expressions, stringToNode(constraints->defval[i].adbin));
	}
	for (int i = 0; triggers != NULL && i < triggers->numtriggers; i++)
	{
		const Trigger *trigger = &triggers->triggers[i];

		if (TRIGGER_FOR_INSERT(trigger->tgtype) && trigger->tgqual != NULL)
			expressions = lappend(expressions, stringToNode(trigger->tgqual));
	}
	return expressions;
}

/* What routing a row through this table, or into it, evaluates. */
static List *
partition_expressions(Relation relation)
{
	PartitionKey key = RelationGetPartitionKey(relation);

	return list_concat_copy(key != NULL ? key->partexprs : NIL, RelationGetPartitionQual(relation));
}

static bool
all_built_in(const Oid *families, int count)
{
	for (int i = 0; i < count; i++)
	{
		if (families[i] >= FirstGenbkiObjectId)
			return false;
	}
	return true;
}

static bool
routes_by_built_in_order(Relation relation)
{
	PartitionKey key = RelationGetPartitionKey(relation);

	return key == NULL || all_built_in(key->partopfamily, key->partnatts);
}

/* What the indexes of a table involve. */
typedef struct IndexTraits
{
	bool only_btree;
	bool can_refuse; /* a row */
	bool only_built_in;
} IndexTraits;

static IndexTraits
index_traits(Relation relation)
{
	IndexTraits traits = {true, false, true};
	ListCell *cell;

	foreach(cell, RelationGetIndexList(relation))
	{
		Relation index = index_open(lfirst_oid(cell), RowExclusiveLock);
		List *expressions =
			list_concat(RelationGetIndexExpressions(index), RelationGetIndexPredicate(index));
		bool built_in_order =
			all_built_in(index->rd_opfamily, IndexRelationGetNumberOfKeyAttributes(index));
		Footprint footprint = {0};

		footprint_add(&footprint, (Node *) expressions);
		traits.only_btree &= index->rd_rel->relam == BTREE_AM_OID;
		traits.can_refuse |= index->rd_index->indisunique || index->rd_index->indisexclusion ||
							 expressions != NIL || !built_in_order;
		traits.only_built_in &= footprint_is_parallel_safe(&footprint) && built_in_order;
		index_close(index, NoLock);
	}
	return traits;
}

static const char *
trigger_obstacle(InsertPlan *plan, Relation relation, bool is_target, bool can_reject)
{
	const TriggerDesc *triggers = relation->trigdesc;

	if (triggers == NULL)
		return NULL;
	plan->has_row_triggers |= triggers->trig_insert_after_row;
	if (triggers->trig_insert_before_row || (is_target && triggers->trig_insert_before_statement))
		return "a BEFORE trigger";
	if (is_target && triggers->trig_insert_new_table && list_length(plan->tables) > 1)
		return "a transition table over partitions";

	/* Bulk trials fire triggers every few rows, and a user's may need all rows in place. */
	for (int i = 0; can_reject && i < triggers->numtriggers; i++)
	{
		const Trigger *trigger = &triggers->triggers[i];

		if (TRIGGER_FOR_INSERT(trigger->tgtype) && !trigger->tgisinternal)
			return "a trigger, with rejects";
	}
	return NULL;
}

static const char *
table_obstacle(InsertPlan *plan, Relation relation, bool is_target, bool can_reject)
{
	char kind = relation->rd_rel->relkind;
	List *expressions = row_expressions(relation);
	Footprint footprint = {0};

	if (kind == RELKIND_FOREIGN_TABLE)
		return "a foreign table";
	if (kind != RELKIND_PARTITIONED_TABLE && relation->rd_rel->relam != HEAP_TABLE_AM_OID)
		return "storage other than the heap";
	footprint_add(&footprint, (Node *) expressions);
	if (footprint.may_see_writes)
		return "a check that may read the table";

	if (can_reject)
	{
		IndexTraits indexes = index_traits(relation);
		Footprint routing = {0};

		/* Routing keeps what it opens past a rollback, and a failed function's leavings too. */
		if (kind == RELKIND_PARTITIONED_TABLE)
			footprint_add(&routing, (Node *) partition_expressions(relation));
		if (routing.runs_user_code || !routes_by_built_in_order(relation))
			return "a function in a partition key, with rejects";

		/* Other methods keep pins and caches that would not survive a rollback. */
		if (!indexes.only_btree)
			return "an index that is no B-tree, with rejects";
		plan->may_conflict |= indexes.can_refuse;

		/* Should folding fail at the first row, the executor would be left half set up. */
		(void) eval_const_expressions(NULL, (Node *) expressions);
	}
	return trigger_obstacle(plan, relation, is_target, can_reject);
}

static const char *
plan_obstacle(const PlannedStmt *statement, Oid table)
{
	const ModifyTable *insert = (ModifyTable *) statement->planTree;
	Footprint footprint = {0};
	ListCell *cell;

	if (!IsA(insert, ModifyTable) || !IsA(outerPlan(insert), NamedTuplestoreScan) ||
		rt_fetch(linitial_int(insert->resultRelations), statement->rtable)->relid != table)
		return "another extension's plan";
	if (insert->withCheckOptionLists != NIL)
		return "row security";
	foreach(cell, outerPlan(insert)->targetlist)
	{
		Node *value = (Node *) lfirst_node(TargetEntry, cell)->expr;

		if (!IsA(value, Var) && contain_var_clause(value))
			return "a column whose type changed during the run";
	}
	footprint_add(&footprint, (Node *) outerPlan(insert)->targetlist);
	return footprint.may_see_writes ? "a default that may read the table" : NULL;
}

/*
 * The table and its partitions, as routing sees them: a transaction that keeps
 * its first snapshot still writes to a partition that is being detached.
 */
static List *
lock_routing_targets(Oid table)
{
	List *tables = list_make1_oid(table);
	ListCell *cell;

	foreach(cell, tables)
	{
		if (get_rel_relkind(lfirst_oid(cell)) == RELKIND_PARTITIONED_TABLE)
			tables = list_concat(tables, find_inheritance_children_extended(
											 lfirst_oid(cell), !IsolationUsesXactSnapshot(),
											 RowExclusiveLock, NULL, NULL));
	}
	return tables;
}

static const char *
find_obstacle(InsertPlan *plan, Oid table, List *statements, bool can_reject)
{
	Relation relation = relation_open(table, NoLock);
	char kind = relation->rd_rel->relkind;
	bool has_rules = relation->rd_rules != NULL;
	const char *obstacle;
	ListCell *cell;

	relation_close(relation, NoLock);
	if (kind == RELKIND_VIEW)
		return "a view";
	if (has_rules)
		return "a rule";
	if (kind == RELKIND_FOREIGN_TABLE)
		return "a foreign table";

	plan->statement = linitial_node(PlannedStmt, statements);
	obstacle = plan_obstacle(plan->statement, table);
	plan->tables = lock_routing_targets(table);
	foreach(cell, plan->tables)
	{
		if (obstacle != NULL)
			return obstacle;
		relation = relation_open(lfirst_oid(cell), NoLock);
		obstacle = table_obstacle(plan, relation, lfirst_oid(cell) == table, can_reject);
		relation_close(relation, NoLock);
	}
	plan->may_conflict |= plan->has_row_triggers;
	return obstacle;
}

/* This raises the errors that INSERT raises before it runs. */
InsertPlan *
insert_plan_create(Run *run, const Destination *destination, bool can_reject)
{
	InsertPlan *plan = palloc0(sizeof(InsertPlan));
	const char *columns = qualified_columns(destination->columns, "");
	List *statements;

	plan->sql = psprintf(
		"INSERT INTO %s %s SELECT %s FROM " ROWS_RELATION, table_sql_name(destination->table),
		destination->columns->ncolumns > 0 ? psprintf("(%s)", columns) : "", columns);
	plan->environment = create_queryEnv();
	register_ENR(plan->environment,
				 &spool_create(run, destination->columns, ROWS_RELATION)->relation);
	statements = cached_statements(CMD_INSERT, destination, plan->sql, plan->environment);
	plan->obstacle = find_obstacle(plan, destination->table, statements, can_reject);
	return plan;
}

static bool
table_is_parallel_safe(Relation relation)
{
	IndexTraits indexes = index_traits(relation);
	Footprint footprint = {0};

	footprint_add(&footprint, (Node *) row_expressions(relation));
	footprint_add(&footprint, (Node *) partition_expressions(relation));

	/* The members of a lock group ignore each other's page locks, which GIN relies on. */
	return indexes.only_btree && indexes.only_built_in && footprint_is_parallel_safe(&footprint) &&
		   routes_by_built_in_order(relation);
}

/* Can the leader insert in bulk while workers run?  No user code or nextval may be involved. */
bool
insert_plan_is_parallel_safe(const InsertPlan *plan)
{
	Footprint footprint = {0};
	bool is_safe;
	ListCell *cell;

	footprint_add(&footprint, (Node *) outerPlan(plan->statement->planTree)->targetlist);
	is_safe = footprint_is_parallel_safe(&footprint);
	foreach(cell, plan->tables)
	{
		Relation relation = relation_open(lfirst_oid(cell), NoLock);

		is_safe = is_safe && table_is_parallel_safe(relation);
		relation_close(relation, NoLock);
	}
	return is_safe;
}
