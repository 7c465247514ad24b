/*
 * key_probe.c
 *		Sorting rows into new and changed ones through the table's unique index.
 *
 * This gives what the two queries in statements.c give, with one look into the
 * index for each row where they join twice.  Where the input's keys ascend, as
 * they often do, one scan walks along beside them.  It checks no rights.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/nbtree.h"
#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/pg_am.h"
#include "catalog/pg_class.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "core/table.h"
#include "output/key_probe.h"

/* A walk reads a whole index page to begin with, which fewer rows do not repay. */
#define MIN_WALKED_ROWS 16

/* A walk ends once it has passed over this many of the table's rows for each of the input's. */
#define MAX_STEPS_PER_ROW 3

typedef struct KeyProbe
{
	Consumer consumer;
	const Destination *destination;
	Relation index;
	int nkeys;
	int key_columns[INDEX_MAX_KEYS];
	FmgrInfo *comparators[INDEX_MAX_KEYS];
	IndexScanDesc lookup;
	ScanKeyData keys[INDEX_MAX_KEYS];
	IndexScanDesc walk;		/* or NULL */
	ScanKeyData bounds[2];	/* of the index's first column */
	AttrNumber *attributes; /* for each column; invalid for a key's, which is never updated */
	TupleTableSlot *stored;
	MemoryContext memory;
	MemoryContext scratch;
	Spool *new_rows;
	Spool *changed_rows; /* NULL if nothing is updated */
} KeyProbe;

/* A unique B-tree on exactly the key of a table that hides no row; else InvalidOid. */
Oid
key_probe_index(const Destination *destination)
{
	Oid index;
	Relation relation;
	bool is_usable;

	if (get_rel_relkind(destination->table) != RELKIND_RELATION ||
		check_enable_rls(destination->table, InvalidOid, false) == RLS_ENABLED)
		return InvalidOid;
	index = table_unique_index(destination->table, destination->columns, destination->key);
	if (!OidIsValid(index))
		return InvalidOid;
	relation = index_open(index, AccessShareLock);
	is_usable = relation->rd_rel->relam == BTREE_AM_OID && !relation->rd_index->indcheckxmin &&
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

static bool
differs(const KeyProbe *probe, const Row *row)
{
	TupleTableSlot *stored = probe->stored;

	slot_getallattrs(stored);
	for (int i = 0; i < probe->destination->columns->ncolumns; i++)
	{
		int position = probe->attributes[i] - 1;
		Form_pg_attribute attribute;

		if (!AttributeNumberIsValid(probe->attributes[i]))
			continue;
		attribute = TupleDescAttr(stored->tts_tupleDescriptor, position);
		if (row->nulls[i] != stored->tts_isnull[position] ||
			(!row->nulls[i] && !datum_image_eq(row->values[i], stored->tts_values[position],
											   attribute->attbyval, attribute->attlen)))
			return true;
	}
	return false;
}

/* "is_known" says that the table's row with this key is in probe->stored. */
static void
file_row(KeyProbe *probe, const Row *row, bool is_known)
{
	if (!is_known)
		spool_add(probe->new_rows, row->values, row->nulls);
	else if (probe->changed_rows != NULL && differs(probe, row))
		spool_add(probe->changed_rows, row->values, row->nulls);
	MemoryContextReset(probe->scratch);
}

/* A scan keeps what it allocates, so it must not do that in the scratch context. */
static bool
next_stored(KeyProbe *probe, IndexScanDesc scan, ScanKey keys)
{
	bool found;

	MemoryContextSwitchTo(probe->memory);
	if (keys != NULL)
		index_rescan(scan, keys, scan->numberOfKeys, NULL, 0);
	found = index_getnext_slot(scan, ForwardScanDirection, probe->stored);
	MemoryContextSwitchTo(probe->scratch);
	return found;
}

/* No key is null: such a row was refused when it was held. */
static void
look_up(KeyProbe *probe, const Row *row)
{
	for (int i = 0; i < probe->nkeys; i++)
		probe->keys[i].sk_argument = row->values[probe->key_columns[i]];
	file_row(probe, row, next_stored(probe, probe->lookup, probe->keys));
}

/* Compare a row's key with another's, or without one with that of probe->stored. */
static int
compare_keys(const KeyProbe *probe, const Row *row, const Row *other)
{
	int order = 0;

	for (int i = 0; i < probe->nkeys && order == 0; i++)
	{
		int column = probe->key_columns[i];
		bool isnull = false;
		Datum value =
			other != NULL
				? other->values[column]
				: slot_getattr(probe->stored, probe->index->rd_index->indkey.values[i], &isnull);

		/* In an index that is walked, nulls come last. */
		order = isnull ? -1
					   : DatumGetInt32(FunctionCall2Coll(probe->comparators[i],
														 probe->index->rd_indcollation[i],
														 row->values[column], value));
	}
	return order;
}

/* Merge rows whose keys ascend with the index.  Returns the first row that was not reached. */
static const Row *
walk_along(KeyProbe *probe, const Row *row, const Row *end)
{
	int steps_left = MIN_WALKED_ROWS;
	bool has_stored;

	probe->bounds[0].sk_argument = row->values[probe->key_columns[0]];
	probe->bounds[1].sk_argument = end[-1].values[probe->key_columns[0]];
	has_stored = next_stored(probe, probe->walk, probe->bounds);
	while (row < end && steps_left > 0)
	{
		int order = has_stored ? compare_keys(probe, row, NULL) : -1;

		if (order <= 0)
		{
			file_row(probe, row++, order == 0);
			steps_left += MAX_STEPS_PER_ROW;
		}
		if (order >= 0)
		{
			has_stored = next_stored(probe, probe->walk, NULL);
			steps_left--;
		}
	}
	return row;
}

static void
probe_consume(Consumer *self, const Batch *batch)
{
	KeyProbe *probe = (KeyProbe *) self;
	const Row *row = batch->rows;
	const Row *end = row + batch->nrows;
	MemoryContext caller = MemoryContextSwitchTo(probe->scratch);

	while (row < end)
	{
		const Row *ascent = row + 1;

		while (probe->walk != NULL && ascent < end && compare_keys(probe, ascent - 1, ascent) < 0)
			ascent++;
		if (ascent - row >= MIN_WALKED_ROWS)
			row = walk_along(probe, row, ascent);
		while (row < ascent)
			look_up(probe, row++);
	}
	MemoryContextSwitchTo(caller);
}

static void
init_scan_key(ScanKey key, Relation index, int position, StrategyNumber strategy)
{
	Oid type = index->rd_opcintype[position];
	Oid comparison = get_opfamily_member(index->rd_opfamily[position], type, type, strategy);

	ScanKeyEntryInitialize(key, 0, position + 1, strategy, InvalidOid,
						   index->rd_indcollation[position], get_opcode(comparison), 0);
}

static void
prepare_keys(KeyProbe *probe)
{
	const Shape *columns = probe->destination->columns;
	Relation index = probe->index;

	probe->nkeys = IndexRelationGetNumberOfKeyAttributes(index);
	probe->attributes = palloc_array(AttrNumber, columns->ncolumns);
	for (int i = 0; i < columns->ncolumns; i++)
		probe->attributes[i] = get_attnum(probe->destination->table, columns->columns[i].name);
	for (int key = 0; key < probe->nkeys; key++)
	{
		int column = 0;

		while (probe->attributes[column] != index->rd_index->indkey.values[key])
			column++;
		probe->attributes[column] = InvalidAttrNumber;
		probe->key_columns[key] = column;
		probe->comparators[key] = index_getprocinfo(index, key + 1, BTORDER_PROC);
		init_scan_key(&probe->keys[key], index, key, BTEqualStrategyNumber);
	}
	init_scan_key(&probe->bounds[0], index, 0, BTGreaterEqualStrategyNumber);
	init_scan_key(&probe->bounds[1], index, 0, BTLessEqualStrategyNumber);
}

/* A serializable transaction would come to depend on the rows that a walk passes over. */
static bool
can_walk(const KeyProbe *probe)
{
	for (int i = 0; i < probe->nkeys; i++)
	{
		if (probe->index->rd_indoption[i] != 0)
			return false;
	}
	return !IsolationIsSerializable();
}

/* Add to the spools, by what the active snapshot shows.  "changed_rows" may be NULL. */
void
key_probe_sort(const Destination *destination, Oid index, Spool *rows, Spool *new_rows,
			   Spool *changed_rows)
{
	KeyProbe probe = {{probe_consume},			 destination,
					  index_open(index, NoLock), .memory = CurrentMemoryContext,
					  .new_rows = new_rows,		 .changed_rows = changed_rows};
	Relation table = table_open(destination->table, NoLock);

	prepare_keys(&probe);
	probe.scratch =
		AllocSetContextCreate(CurrentMemoryContext, "etl key probe", ALLOCSET_SMALL_SIZES);
	probe.stored = table_slot_create(table, NULL);
	probe.lookup = compat_index_beginscan(table, probe.index, GetActiveSnapshot(), probe.nkeys);
	if (can_walk(&probe))
		probe.walk =
			compat_index_beginscan(table, probe.index, GetActiveSnapshot(), lengthof(probe.bounds));
	spool_replay(rows, &probe.consumer);
	if (probe.walk != NULL)
		index_endscan(probe.walk);
	index_endscan(probe.lookup);
	ExecDropSingleTupleTableSlot(probe.stored);
	MemoryContextDelete(probe.scratch);
	index_close(probe.index, NoLock);
	table_close(table, NoLock);
}
