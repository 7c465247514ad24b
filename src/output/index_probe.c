/*
 * index_probe.c
 *		Looking rows up in one table's unique B-tree.
 *
 * Where the rows' keys ascend, one scan walks along beside them.  Otherwise
 * each row has a scan of its own.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/nbtree.h"
#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "output/index_probe.h"

/* A walk ends once it has passed over this many of the table's rows for each of the input's. */
#define MAX_STEPS_PER_ROW 3

struct IndexProbe
{
	const Shape *columns;
	Relation table;
	Relation index;
	bool compares; /* the columns besides the key */
	int nkeys;
	int key_columns[INDEX_MAX_KEYS];
	FmgrInfo *comparators[INDEX_MAX_KEYS];
	AttrNumber *attributes; /* for each column; invalid for a key's, which is never updated */

	IndexScanDesc lookup;
	ScanKeyData keys[INDEX_MAX_KEYS];
	IndexScanDesc walk;	   /* or NULL */
	ScanKeyData bounds[2]; /* of the index's first column */
	TupleTableSlot *stored;

	MemoryContext memory;
	MemoryContext scratch;
	Finding *next_finding;
};

static bool
differs(const IndexProbe *probe, const Row *row)
{
	TupleTableSlot *stored = probe->stored;

	slot_getallattrs(stored);
	for (int i = 0; i < probe->columns->ncolumns; i++)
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
report(IndexProbe *probe, const Row *row, bool is_known)
{
	if (!is_known)
		*probe->next_finding++ = ROW_NEW;
	else
		*probe->next_finding++ =
			probe->compares && differs(probe, row) ? ROW_CHANGED : ROW_UNCHANGED;
	MemoryContextReset(probe->scratch);
}

/* A scan keeps what it allocates, so it must not do that in the scratch context. */
static bool
next_stored(IndexProbe *probe, IndexScanDesc scan, ScanKey keys)
{
	bool found;

	CHECK_FOR_INTERRUPTS();
	MemoryContextSwitchTo(probe->memory);
	if (keys != NULL)
		index_rescan(scan, keys, scan->numberOfKeys, NULL, 0);
	found = index_getnext_slot(scan, ForwardScanDirection, probe->stored);
	MemoryContextSwitchTo(probe->scratch);
	return found;
}

/* No key is null: such a row was refused when it was held. */
static void
look_up(IndexProbe *probe, const Row *row)
{
	for (int i = 0; i < probe->nkeys; i++)
		probe->keys[i].sk_argument = row->values[probe->key_columns[i]];
	report(probe, row, next_stored(probe, probe->lookup, probe->keys));
}

/* Compare a row's key with another's, or without one with that of probe->stored. */
static int
compare_keys(const IndexProbe *probe, const Row *row, const Row *other)
{
	int order = 0;

	CHECK_FOR_INTERRUPTS();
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
walk_along(IndexProbe *probe, const Row *row, const Row *end)
{
	int steps_left = MIN_ASCENDING_ROWS;
	bool has_stored;

	probe->bounds[0].sk_argument = row->values[probe->key_columns[0]];
	probe->bounds[1].sk_argument = end[-1].values[probe->key_columns[0]];
	has_stored = next_stored(probe, probe->walk, probe->bounds);
	while (row < end && steps_left > 0)
	{
		int order = has_stored ? compare_keys(probe, row, NULL) : -1;

		if (order <= 0)
		{
			report(probe, row++, order == 0);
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

/* How many rows, from the first, have ascending keys. */
int
index_probe_ascending(IndexProbe *probe, const Row *rows, int nrows)
{
	MemoryContext caller = MemoryContextSwitchTo(probe->scratch);
	int count = 1;

	while (count < nrows && compare_keys(probe, &rows[count - 1], &rows[count]) < 0)
		count++;
	MemoryContextSwitchTo(caller);
	MemoryContextReset(probe->scratch);
	return count;
}

/* The rows' keys must ascend. */
void
index_probe_find(IndexProbe *probe, const Row *rows, int nrows, Finding *findings)
{
	MemoryContext caller = MemoryContextSwitchTo(probe->scratch);
	const Row *end = rows + nrows;

	probe->next_finding = findings;

	/* A walk reads a whole index page to begin with. */
	if (nrows >= MIN_ASCENDING_ROWS && probe->walk != NULL)
		rows = walk_along(probe, rows, end);
	while (rows < end)
		look_up(probe, rows++);
	MemoryContextSwitchTo(caller);
}

Oid
index_key_operator(Relation index, int position, StrategyNumber strategy)
{
	Oid type = index->rd_opcintype[position];

	return get_opfamily_member(index->rd_opfamily[position], type, type, strategy);
}

static void
init_scan_key(ScanKey key, Relation index, int position, StrategyNumber strategy)
{
	ScanKeyEntryInitialize(key, 0, position + 1, strategy, InvalidOid,
						   index->rd_indcollation[position],
						   get_opcode(index_key_operator(index, position, strategy)), 0);
}

static void
prepare_keys(IndexProbe *probe)
{
	const Shape *columns = probe->columns;
	Relation index = probe->index;

	probe->nkeys = IndexRelationGetNumberOfKeyAttributes(index);
	probe->attributes = palloc_array(AttrNumber, columns->ncolumns);
	for (int i = 0; i < columns->ncolumns; i++)
		probe->attributes[i] = get_attnum(RelationGetRelid(probe->table), columns->columns[i].name);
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
can_walk(const IndexProbe *probe)
{
	for (int i = 0; i < probe->nkeys; i++)
	{
		if (probe->index->rd_indoption[i] != 0)
			return false;
	}
	return !IsolationIsSerializable();
}

/* The table must be locked.  It is seen through the active snapshot. */
IndexProbe *
index_probe_begin(Oid table, Oid index, const Shape *columns, bool compares)
{
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "etl index probe", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(memory);
	IndexProbe *probe = palloc0(sizeof(IndexProbe));

	probe->columns = columns;
	probe->table = table_open(table, NoLock);
	probe->index = index_open(index, AccessShareLock);
	probe->compares = compares;
	probe->memory = memory;
	probe->scratch = AllocSetContextCreate(memory, "etl probed row", ALLOCSET_SMALL_SIZES);
	probe->stored = table_slot_create(probe->table, NULL);
	prepare_keys(probe);
	probe->lookup =
		compat_index_beginscan(probe->table, probe->index, GetActiveSnapshot(), probe->nkeys);
	if (can_walk(probe))
		probe->walk = compat_index_beginscan(probe->table, probe->index, GetActiveSnapshot(),
											 lengthof(probe->bounds));
	MemoryContextSwitchTo(caller);
	return probe;
}

void
index_probe_end(IndexProbe *probe)
{
	if (probe->walk != NULL)
		index_endscan(probe->walk);
	index_endscan(probe->lookup);
	ExecDropSingleTupleTableSlot(probe->stored);
	index_close(probe->index, NoLock);
	table_close(probe->table, NoLock);
	MemoryContextDelete(probe->memory);
}
