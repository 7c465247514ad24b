/*
 * row_preparer.c
 *		Completing and checking a row as INSERT does, short of storing it.
 *
 * The order is the server's: defaults, routing, generated columns, constraints,
 * and the partition's bounds.
 */
#include "postgres.h"

#include "catalog/index.h"
#include "catalog/pg_am.h"
#include "executor/nodeModifyTable.h"
#include "utils/expandeddatum.h"
#include "utils/rel.h"

#include "compat.h"
#include "core/evaluator.h"
#include "output/row_preparer.h"

static Leaf *
open_leaf(RowPreparer *preparer, ResultRelInfo *info)
{
	Relation relation = info->ri_RelationDesc;
	Oid table = RelationGetRelid(relation);
	bool found;
	Leaf *leaf = hash_search(preparer->leaves, &table, HASH_ENTER, &found);
	const TupleConstr *constraints = RelationGetDescr(relation)->constr;
	const TupleConversionMap *map;
	MemoryContext caller;
	TupleDesc descriptor;

	if (found)
		return leaf;

	/* ATTACH PARTITION does not wait for us, and the newcomer could be any kind of table. */
	if (!list_member_oid(preparer->tables, table))
		ereport(ERROR, (errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
						errmsg("partition \"%s\" was attached while rows were being written",
							   RelationGetRelationName(relation)),
						errhint("Run the call again.")));
	caller = MemoryContextSwitchTo(preparer->memory);

	/* A copy, so that slots need not pin it. */
	descriptor = CreateTupleDescCopyConstr(RelationGetDescr(relation));
	map = info->ri_RootResultRelInfo ? compat_root_to_leaf_map(info, preparer->estate) : NULL;
	if (relation->rd_rel->relhasindex && info->ri_IndexRelationDescs == NULL)
		ExecOpenIndices(info, false);
	*leaf = (Leaf){
		.table = table,
		.info = info,
		.from_root = map ? map->attrMap : NULL,
		.former = tuple_former_create(descriptor),
		.values = MakeSingleTupleTableSlot(descriptor, &TTSOpsVirtual),
		.stored = MakeSingleTupleTableSlot(descriptor, &TTSOpsHeapTuple),
		.computes_columns = constraints != NULL && constraints->has_generated_stored,
		.has_constraints = constraints != NULL,
		.has_followers = info->ri_NumIndices > 0 || info->ri_TrigDesc != NULL,
	};
	MemoryContextSwitchTo(caller);
	return leaf;
}

/* Take defaults and the places of the columns from the INSERT's target list. */
static void
prepare_attributes(RowPreparer *preparer, const List *targets)
{
	ListCell *cell;

	preparer->sources = palloc_array(int, list_length(targets));
	preparer->defaults = palloc0_array(ExprState *, list_length(targets));
	preparer->is_complete = true;
	foreach(cell, targets)
	{
		int attribute = foreach_current_index(cell);
		Expr *expression = lfirst_node(TargetEntry, cell)->expr;

		preparer->sources[attribute] =
			IsA(expression, Var) ? ((Var *) expression)->varattno - 1 : NO_COLUMN;
		preparer->is_complete &= preparer->sources[attribute] == attribute;
		if (preparer->sources[attribute] == NO_COLUMN)
			preparer->defaults[attribute] = ExecInitExpr(expression, NULL);
		preparer->can_fail |= !IsA(expression, Var) && !IsA(expression, Const);
	}
}

/* "insert" has been started and will not be run.  Rows may go only to these tables. */
RowPreparer *
row_preparer_create(ModifyTableState *insert, const List *tables)
{
	RowPreparer *preparer = palloc0(sizeof(RowPreparer));
	HASHCTL leaves = {
		.keysize = sizeof(Oid), .entrysize = sizeof(Leaf), .hcxt = CurrentMemoryContext};
	Relation target = insert->resultRelInfo->ri_RelationDesc;
	TupleDesc descriptor = CreateTupleDescCopyConstr(RelationGetDescr(target));

	preparer->insert = insert;
	preparer->estate = insert->ps.state;
	preparer->tables = tables;
	preparer->memory = CurrentMemoryContext;
	preparer->owner = CurrentResourceOwner;
	prepare_attributes(preparer, outerPlan(insert->ps.plan)->targetlist);
	preparer->assembled = row_slot_create(descriptor);
	preparer->leaves =
		hash_create("etl partitions", 8, &leaves, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	if (insert->mt_partition_tuple_routing == NULL)
		preparer->last_leaf = open_leaf(preparer, insert->resultRelInfo);
	preparer->can_fail |=
		preparer->last_leaf == NULL || descriptor->constr != NULL || target->rd_rel->relispartition;
	return preparer;
}

static TupleTableSlot *
assemble(RowPreparer *preparer, const Row *row)
{
	TupleTableSlot *slot = preparer->assembled;
	ExprContext *context = GetPerTupleExprContext(preparer->estate);

	if (preparer->is_complete)
	{
		row_slot_show(slot, row->values, row->nulls);
		return slot;
	}
	for (int i = 0; i < slot->tts_nvalid; i++)
	{
		int source = preparer->sources[i];

		if (source == NO_COLUMN)
		{
			Datum value = ExecEvalExpr(preparer->defaults[i], context, &slot->tts_isnull[i]);

			/* A function in a check could otherwise change the value in place. */
			slot->tts_values[i] = MakeExpandedObjectReadOnly(
				value, slot->tts_isnull[i], TupleDescAttr(slot->tts_tupleDescriptor, i)->attlen);
		}
		else
		{
			slot->tts_values[i] = row->values[source];
			slot->tts_isnull[i] = row->nulls[source];
		}
	}
	return slot;
}

static Leaf *
route(RowPreparer *preparer, TupleTableSlot *slot)
{
	ModifyTableState *insert = preparer->insert;
	ResourceOwner owner = CurrentResourceOwner;
	ResultRelInfo *info;

	/* A partition opened for this row must outlast the row's subtransaction. */
	CurrentResourceOwner = preparer->owner;
	info = ExecFindPartition(insert, insert->rootResultRelInfo, insert->mt_partition_tuple_routing,
							 slot, preparer->estate);
	if (preparer->last_leaf == NULL || preparer->last_leaf->info != info)
		preparer->last_leaf = open_leaf(preparer, info);
	CurrentResourceOwner = owner;
	return preparer->last_leaf;
}

/* The row as its leaf will store it, once it has passed the leaf's constraints. */
TupleTableSlot *
row_prepare(RowPreparer *preparer, const Row *row, Leaf **result)
{
	TupleTableSlot *slot = assemble(preparer, row);
	bool is_routed = preparer->insert->mt_partition_tuple_routing != NULL;
	Leaf *leaf = is_routed ? route(preparer, slot) : preparer->last_leaf;

	if (leaf->from_root != NULL)
		slot = execute_attr_map_slot(leaf->from_root, slot, leaf->values);
	else if (leaf->computes_columns)
		slot = ExecCopySlot(leaf->values, slot);
	slot->tts_tableOid = leaf->table;

	if (leaf->computes_columns)
		ExecComputeStoredGenerated(leaf->info, preparer->estate, slot, CMD_INSERT);
	if (leaf->has_constraints)
		ExecConstraints(leaf->info, slot, preparer->estate);
	if (!is_routed && leaf->info->ri_RelationDesc->rd_rel->relispartition)
		ExecPartitionCheck(leaf->info, slot, preparer->estate, true);
	*result = leaf;
	return slot;
}

static List *
prepare_arbiters(ResultRelInfo *info)
{
	List *arbiters = NIL;

	for (int i = 0; i < info->ri_NumIndices; i++)
	{
		Relation index = info->ri_IndexRelationDescs[i];
		IndexInfo *details = info->ri_IndexRelationInfo[i];

		if (!details->ii_Unique || !details->ii_ReadyForInserts || !index->rd_index->indimmediate ||
			index->rd_rel->relam != BTREE_AM_OID)
			continue;
		if (details->ii_UniqueOps == NULL)
			BuildSpeculativeIndexInfo(index, details);
		arbiters = lappend_oid(arbiters, RelationGetRelid(index));
	}
	return arbiters;
}

/* Does a stored row have one of this tuple's unique values?  It waits for other transactions. */
bool
row_conflicts(RowPreparer *preparer, Leaf *leaf, HeapTuple tuple)
{
	MemoryContext caller = MemoryContextSwitchTo(preparer->memory);
	TupleTableSlot *slot = ExecStoreHeapTuple(tuple, leaf->stored, false);
	ItemPointerData other;
	bool conflicts;

	if (leaf->arbiters == NIL)
		leaf->arbiters = prepare_arbiters(leaf->info);
	MemoryContextSwitchTo(GetPerTupleMemoryContext(preparer->estate));
	conflicts =
		leaf->arbiters != NIL &&
		!compat_check_index_constraints(leaf->info, slot, preparer->estate, &other, leaf->arbiters);
	ExecClearTuple(slot);
	MemoryContextSwitchTo(caller);
	ResetPerTupleExprContext(preparer->estate);
	return conflicts;
}
