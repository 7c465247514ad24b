/*
 * key_probe.c
 *		Sorting rows into new and changed ones through the table's unique index.
 *
 * This gives what the two queries in statements.c give, with one look into the
 * index for each row where they join twice.  It checks no rights.
 *
 * Many rows in no order would miss the cache at every look, so they are sorted
 * first; those of a partitioned table always, and by partition.  New rows still
 * come out in the input's order, which a serial column shows.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/partition.h"
#include "catalog/pg_am.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"
#include "utils/tuplesort.h"
#include "utils/typcache.h"

#include "core/evaluator.h"
#include "core/rejects.h"
#include "core/table.h"
#include "output/index_probe.h"
#include "output/key_probe.h"
#include "output/key_router.h"

#define MIN_SORTED_ROWS 2000

typedef struct KeyProbe
{
	Consumer consumer;
	const Destination *destination;
	Oid index;
	Spool *rows;
	Spool *changed_rows; /* NULL if nothing is updated */
	bits8 *is_new;		 /* a bit for each row of the input */
	int64 rows_read;

	KeyRouter *router; /* NULL unless the table is partitioned */
	Oid leaf;		   /* the table that "in_leaf" reads */
	IndexProbe *in_leaf;

	/* A sorted row has the input's columns, then its position there and its leaf. */
	Tuplesortstate *sort; /* or NULL */
	TupleTableSlot *sort_slot;
	int position_column;
	int leaf_column;
} KeyProbe;

/* An index may lack row versions that a snapshot older than itself still shows. */
static bool
is_too_new(Oid index)
{
	bool too_new = false;
	ListCell *cell;

	foreach(cell, find_all_inheritors(index, NoLock, NULL))
	{
		HeapTuple entry = SearchSysCache1(INDEXRELID, lfirst_oid(cell));

		if (!HeapTupleIsValid(entry))
			return true;
		too_new |= ((Form_pg_index) GETSTRUCT(entry))->indcheckxmin &&
				   !TransactionIdPrecedes(HeapTupleHeaderGetXmin(entry->t_data), TransactionXmin);
		ReleaseSysCache(entry);
	}
	return too_new;
}

/* A unique B-tree on exactly the key of a table that hides no row; else InvalidOid. */
Oid
key_probe_index(const Destination *destination)
{
	char kind = get_rel_relkind(destination->table);
	Oid index;
	Relation relation;
	bool is_usable;

	if ((kind != RELKIND_RELATION && kind != RELKIND_PARTITIONED_TABLE) ||
		check_enable_rls(destination->table, InvalidOid, false) == RLS_ENABLED)
		return InvalidOid;
	index = table_unique_index(destination->table, destination->columns, destination->key);
	if (!OidIsValid(index))
		return InvalidOid;
	relation = index_open(index, AccessShareLock);
	is_usable = relation->rd_rel->relam == BTREE_AM_OID && !is_too_new(index) &&
				IndexRelationGetNumberOfKeyAttributes(relation) == list_length(destination->key);
	for (int i = 0; i < IndexRelationGetNumberOfKeyAttributes(relation); i++)
	{
		/* An index on (a, a) has as many columns as a key (a, b). */
		for (int j = 0; j < i; j++)
			is_usable &=
				relation->rd_index->indkey.values[i] != relation->rd_index->indkey.values[j];
	}
	index_close(relation, NoLock);
	return is_usable ? index : InvalidOid;
}

/* A valid partitioned index has a part in every partition. */
static Oid
index_of_leaf(Oid leaf, Oid root_index)
{
	Relation table = table_open(leaf, NoLock);
	Oid found = InvalidOid;
	ListCell *cell;

	foreach(cell, RelationGetIndexList(table))
	{
		if (list_member_oid(get_partition_ancestors(lfirst_oid(cell)), root_index))
			found = lfirst_oid(cell);
	}
	table_close(table, NoLock);
	return found;
}

static void
enter_leaf(KeyProbe *probe, Oid leaf)
{
	Oid index;

	if (leaf == probe->leaf)
		return;
	if (probe->in_leaf != NULL)
		index_probe_end(probe->in_leaf);
	index = leaf == probe->destination->table ? probe->index : index_of_leaf(leaf, probe->index);
	probe->in_leaf =
		index_probe_begin(leaf, index, probe->destination->columns, probe->changed_rows != NULL);
	probe->leaf = leaf;
}

static void
file_row(KeyProbe *probe, const Row *row, int64 position, Finding finding)
{
	if (finding == ROW_NEW)
		probe->is_new[position / BITS_PER_BYTE] |= 1 << position % BITS_PER_BYTE;
	else if (finding == ROW_CHANGED)
		spool_add(probe->changed_rows, row->values, row->nulls);
}

static void
put_aside(KeyProbe *probe, const Row *row, int64 position)
{
	TupleTableSlot *slot = probe->sort_slot;

	memcpy(slot->tts_values, row->values, probe->position_column * sizeof(Datum));
	memcpy(slot->tts_isnull, row->nulls, probe->position_column * sizeof(bool));
	slot->tts_values[probe->position_column] = Int64GetDatum(position);
	slot->tts_values[probe->leaf_column] =
		ObjectIdGetDatum(probe->router != NULL ? key_router_find(probe->router, row) : probe->leaf);
	slot->tts_isnull[probe->position_column] = slot->tts_isnull[probe->leaf_column] = false;
	tuplesort_puttupleslot(probe->sort, slot);
}

static void
consume_input(Consumer *self, const Batch *batch)
{
	KeyProbe *probe = (KeyProbe *) self;
	Finding findings[BATCH_ROWS];

	for (int first = 0, count; first < batch->nrows; first += count)
	{
		const Row *rows = batch->rows + first;

		count = probe->router != NULL
					? 1
					: index_probe_ascending(probe->in_leaf, rows, batch->nrows - first);
		if (probe->sort != NULL && count < MIN_ASCENDING_ROWS)
		{
			for (int i = 0; i < count; i++)
				put_aside(probe, &rows[i], probe->rows_read++);
			continue;
		}
		index_probe_find(probe->in_leaf, rows, count, findings);
		for (int i = 0; i < count; i++)
			file_row(probe, &rows[i], probe->rows_read++, findings[i]);
	}
}

static void
consume_sorted(Consumer *self, const Batch *batch)
{
	KeyProbe *probe = (KeyProbe *) self;
	Finding findings[BATCH_ROWS];

	for (int first = 0, count; first < batch->nrows; first += count)
	{
		const Row *rows = batch->rows + first;
		Oid leaf = DatumGetObjectId(rows->values[probe->leaf_column]);

		count = 1;
		while (first + count < batch->nrows &&
			   DatumGetObjectId(rows[count].values[probe->leaf_column]) == leaf)
			count++;
		enter_leaf(probe, leaf);
		index_probe_find(probe->in_leaf, rows, count, findings);
		for (int i = 0; i < count; i++)
			file_row(probe, &rows[i], DatumGetInt64(rows[i].values[probe->position_column]),
					 findings[i]);
	}
}

static void
begin_sort(KeyProbe *probe)
{
	const Shape *input = probe->rows->shape;
	Relation index = index_open(probe->index, NoLock);
	Shape *shape = shape_create();
	AttrNumber attributes[INDEX_MAX_KEYS + 1];
	Oid operators[INDEX_MAX_KEYS + 1];
	Oid collations[INDEX_MAX_KEYS + 1] = {0};
	bool nulls_first[INDEX_MAX_KEYS + 1] = {0};
	int nkeys = 0;

	for (int i = 0; i < input->ncolumns; i++)
		shape_add_copy(shape, &input->columns[i]);
	probe->position_column = shape->ncolumns;
	shape_add(shape, "position", INT8OID, -1, InvalidOid);
	probe->leaf_column = shape->ncolumns;
	shape_add(shape, "leaf", OIDOID, -1, InvalidOid);
	probe->sort_slot = row_slot_create(shape_descriptor(shape));

	if (probe->router != NULL)
	{
		attributes[nkeys] = probe->leaf_column + 1;
		operators[nkeys++] = lookup_type_cache(OIDOID, TYPECACHE_LT_OPR)->lt_opr;
	}
	for (int i = 0; i < IndexRelationGetNumberOfKeyAttributes(index); i++, nkeys++)
	{
		const char *name =
			get_attname(probe->destination->table, index->rd_index->indkey.values[i], false);

		attributes[nkeys] = shape_find_exact(probe->destination->columns, name) + 1;
		operators[nkeys] = index_key_operator(index, i, BTLessStrategyNumber);
		collations[nkeys] = index->rd_indcollation[i];
	}
	index_close(index, NoLock);
	probe->sort =
		tuplesort_begin_heap(probe->sort_slot->tts_tupleDescriptor, nkeys, attributes, operators,
							 collations, nulls_first, probe->rows->kilobytes, NULL, TUPLESORT_NONE);
}

static bool
next_sorted(void *sort, TupleTableSlot *slot)
{
	return tuplesort_gettupleslot(sort, true, false, slot, NULL);
}

static void
probe_all(void *arg)
{
	KeyProbe *probe = arg;

	if (get_rel_relkind(probe->destination->table) == RELKIND_PARTITIONED_TABLE)
		probe->router = key_router_begin(probe->destination);
	else
		enter_leaf(probe, probe->destination->table);
	if (probe->router != NULL || spool_count(probe->rows) >= MIN_SORTED_ROWS)
		begin_sort(probe);

	spool_replay(probe->rows, &probe->consumer);
	if (probe->sort != NULL)
	{
		tuplesort_performsort(probe->sort);
		probe->consumer.consume = consume_sorted;
		push_minimal_tuples(next_sorted, probe->sort, probe->sort_slot->tts_tupleDescriptor,
							&probe->consumer);
		tuplesort_end(probe->sort);
	}
	if (probe->in_leaf != NULL)
		index_probe_end(probe->in_leaf);
	if (probe->router != NULL)
		key_router_end(probe->router);
}

/*
 * Fill the empty spools, by what the active snapshot shows.  "changed_rows" may
 * be NULL.  Returns false, and leaves them empty, if a key has no partition.
 */
bool
key_probe_sort(Run *run, const Destination *destination, Oid index, Spool *rows, Spool *new_rows,
			   Spool *changed_rows)
{
	KeyProbe probe = {{consume_input}, destination, index, rows, changed_rows};
	Fault fault;

	probe.is_new =
		palloc_extended(spool_count(rows) / BITS_PER_BYTE + 1, MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);
	if (get_rel_relkind(destination->table) != RELKIND_PARTITIONED_TABLE)
		probe_all(&probe);
	else if (!attempt(run, probe_all, &probe, &fault))
	{
		if (changed_rows != NULL)
			spool_clear(changed_rows);
		return false;
	}
	spool_copy_chosen(rows, probe.is_new, new_rows);
	return true;
}
