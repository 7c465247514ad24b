/*
 * footprint.c
 *		What a query or an expression may touch.
 *
 * This decides whether rows can be written while they are still being read.
 * Nobody can see into a user's function, so its volatility is all we go by.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "compat.h"
#include "core/footprint.h"
#include "core/function.h"

static bool
add_function(Oid function, void *context)
{
	Footprint *footprint = context;
	char volatility = func_volatile(function);

	if (function < FirstGenbkiObjectId)
	{
		/* Those that run queries, such as table_to_xml, are never marked safe. */
		if (volatility == PROVOLATILE_IMMUTABLE || func_parallel(function) == PROPARALLEL_SAFE)
			return false;
		footprint->parallel_unsafe = true;
		if (function == F_NEXTVAL)
			return false;
	}
	else if (is_etl_function(function, "_lookup_failed"))
		return false;
	else
		footprint->runs_user_code = true;

	footprint->may_read |= volatility != PROVOLATILE_IMMUTABLE;
	footprint->may_see_writes |= volatility == PROVOLATILE_VOLATILE;
	return false;
}

/* Its checks.  The reference must last as long as its context, which releases it. */
void
footprint_add_domain(Footprint *footprint, Oid domain)
{
	DomainConstraintRef *reference = palloc(sizeof(DomainConstraintRef));
	ListCell *cell;

	footprint->runs_user_code = true;
	InitDomainConstraintRef(domain, reference, CurrentMemoryContext, false);
	foreach(cell, reference->constraints)
		footprint_add(footprint, (Node *) lfirst_node(DomainConstraintState, cell)->check_expr);
}

static bool
add_node(Node *node, Footprint *footprint)
{
	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, add_node, footprint, QTW_EXAMINE_RTES_BEFORE);
	if (IsA(node, RangeTblEntry))
	{
		const RangeTblEntry *entry = (RangeTblEntry *) node;

		if (entry->rtekind == RTE_RELATION)
			footprint->relations = list_append_unique_oid(footprint->relations, entry->relid);
		return false;
	}
	footprint->parallel_unsafe |= IsA(node, NextValueExpr);
	if (IsA(node, CoerceToDomain))
		footprint_add_domain(footprint, ((CoerceToDomain *) node)->resulttype);
	check_functions_in_node(node, add_function, footprint);
	return expression_tree_walker(node, add_node, footprint);
}

/* A query must have been rewritten, or its views' contents are missed. */
void
footprint_add(Footprint *footprint, Node *tree)
{
	add_node(tree, footprint);
}

/* The relations read, with their partitions and children. */
static List *
all_relations(const Footprint *footprint)
{
	List *relations = NIL;
	ListCell *cell;

	foreach(cell, footprint->relations)
		relations = list_concat(relations, find_all_inheritors(lfirst_oid(cell), NoLock, NULL));
	return relations;
}

bool
footprint_reads_foreign_table(const Footprint *footprint)
{
	ListCell *cell;

	foreach(cell, all_relations(footprint))
	{
		if (get_rel_relkind(lfirst_oid(cell)) == RELKIND_FOREIGN_TABLE)
			return true;
	}
	return false;
}

/* Does it name the table, or one that shares rows with it? */
bool
footprint_reads_table(const Footprint *footprint, Oid table)
{
	List *written = find_all_inheritors(table, NoLock, NULL);
	ListCell *cell;

	foreach(cell, all_relations(footprint))
	{
		CHECK_FOR_INTERRUPTS();
		if (list_member_oid(written, lfirst_oid(cell)))
			return true;
	}
	return false;
}

/*
 * Can the leader evaluate it in parallel mode while it also writes?  A label
 * of PARALLEL SAFE does not tell: an EXCEPTION block fails there.
 */
bool
footprint_is_parallel_safe(const Footprint *footprint)
{
	return !footprint->runs_user_code && !footprint->parallel_unsafe;
}
