/*
 * key_router.c
 *		Finding the partition that would hold a key.
 *
 * A unique index on a partitioned table includes every column that it is
 * partitioned by, so the server's routing needs no more than the key.
 */
#include "postgres.h"

#include "access/table.h"
#include "partitioning/partdesc.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "compat.h"
#include "output/key_router.h"

struct KeyRouter
{
	const List *key;
	int attributes[INDEX_MAX_KEYS]; /* for each column of the key, from 0 */
	TupleTableSlot *slot;
	ModifyTableState *insert; /* all that routing needs of one; it has no plan */
};

KeyRouter *
key_router_begin(const Destination *destination)
{
	KeyRouter *router = palloc(sizeof(KeyRouter));
	Relation table = table_open(destination->table, NoLock);
	ModifyTableState *insert = makeNode(ModifyTableState);
	EState *estate = CreateExecutorState();
	ListCell *cell;

	router->key = destination->key;
	foreach(cell, router->key)
		router->attributes[foreach_current_index(cell)] =
			get_attnum(destination->table, destination->columns->columns[lfirst_int(cell)].name) -
			1;
	router->slot =
		ExecStoreAllNullTuple(MakeSingleTupleTableSlot(RelationGetDescr(table), &TTSOpsVirtual));
	router->insert = insert;

	/* As for a query or an UPDATE, a partition that is being detached is gone. */
	estate->es_partition_directory = CreatePartitionDirectory(estate->es_query_cxt, true);
	insert->ps.state = estate;
	insert->operation = CMD_INSERT;
	insert->resultRelInfo = insert->rootResultRelInfo = makeNode(ResultRelInfo);
	InitResultRelInfo(insert->resultRelInfo, table, 0, NULL, 0);
	insert->mt_partition_tuple_routing = ExecSetupPartitionTupleRouting(estate, table);
	return router;
}

/* A key that has no partition is an error. */
Oid
key_router_find(KeyRouter *router, const Row *row)
{
	ModifyTableState *insert = router->insert;
	const ResultRelInfo *leaf;
	ListCell *cell;

	foreach(cell, router->key)
	{
		int attribute = router->attributes[foreach_current_index(cell)];

		router->slot->tts_values[attribute] = row->values[lfirst_int(cell)];
		router->slot->tts_isnull[attribute] = false;
	}
	leaf = ExecFindPartition(insert, insert->resultRelInfo, insert->mt_partition_tuple_routing,
							 router->slot, insert->ps.state);
	ResetPerTupleExprContext(insert->ps.state);
	return RelationGetRelid(leaf->ri_RelationDesc);
}

void
key_router_end(KeyRouter *router)
{
	ModifyTableState *insert = router->insert;

	ExecDropSingleTupleTableSlot(router->slot);
	ExecCleanupTupleRouting(insert, insert->mt_partition_tuple_routing);
	ExecResetTupleTable(insert->ps.state->es_tupleTable, false);
	FreeExecutorState(insert->ps.state);
	table_close(insert->resultRelInfo->ri_RelationDesc, NoLock);
}
