/*
 * join_prefetch.c
 *		Fetching a hash join's buckets before it asks for them.
 *
 * A join of facts to a large dimension spends half its time waiting for
 * memory, one row after another.  So whenever the scan below it has reached a
 * new page, we hash that page's keys as the join will, and let the fetches
 * overlap.  The server still does the join, and no result depends on this.
 */
#include "postgres.h"

#include "access/tableam.h"
#include "executor/hashjoin.h"
#include "storage/bufmgr.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "core/prefetch.h"
#include "source/join_prefetch.h"

/* A smaller hash table stays in the cache. */
#define MANY_ROWS 16384

/* It pays if the joins make a row of at least one in so many. */
#define WORTHWHILE_SHARE 4

#define FIRST_VALUE_OFFSET (HJTUPLE_OVERHEAD + MAXALIGN(SizeofMinimalTupleHeader))

typedef struct Probe
{
	const HashJoinState *join;
	AttrNumber key; /* in the scanned table */
	Oid collation;
	FmgrInfo hash;
} Probe;

/* The scanned attribute that an expression of the join shows, or InvalidAttrNumber. */
static AttrNumber
scanned_attribute(const Plan *plan, const Expr *expression)
{
	for (;;)
	{
		const Var *var;

		while (IsA(expression, RelabelType))
			expression = ((const RelabelType *) expression)->arg;
		if (!IsA(expression, Var))
			return InvalidAttrNumber;
		var = (const Var *) expression;
		if (IsA(plan, SeqScan))
			return (AttrNumber) Max(var->varattno, InvalidAttrNumber);
		if (var->varno != OUTER_VAR)
			return InvalidAttrNumber;
		plan = outerPlan(plan);
		expression = list_nth_node(TargetEntry, plan->targetlist, var->varattno - 1)->expr;
	}
}

/* These see rows that a filter or a policy hides, so they must neither fail nor tell. */
static bool
is_harmless(Oid function)
{
	return function == F_HASHINT2 || function == F_HASHINT4 || function == F_HASHINT8 ||
		   function == F_HASHTEXT || function == F_HASHBPCHAR || function == F_UUID_HASH;
}

static Probe *
create_probe(const HashJoinState *join)
{
	const HashJoin *plan = (HashJoin *) join->js.ps.plan;
	Probe probe = {join};
	Oid outer_hash;
	Oid inner_hash;

	if (list_length(plan->hashkeys) != 1 ||
		Max(innerPlan(plan)->plan_rows, ((Hash *) innerPlan(plan))->rows_total) < MANY_ROWS)
		return NULL;
	probe.key = scanned_attribute(&plan->join.plan, linitial(plan->hashkeys));
	probe.collation = linitial_oid(plan->hashcollations);
	if (probe.key == InvalidAttrNumber ||
		!get_op_hash_functions(linitial_oid(plan->hashoperators), &outer_hash, &inner_hash) ||
		!is_harmless(outer_hash))
		return NULL;
	fmgr_info(outer_hash, &probe.hash);
	return memcpy(palloc(sizeof(Probe)), &probe, sizeof(Probe));
}

/* NULL unless the node is one or more hash joins over a heap scan, and some table is large. */
JoinPrefetch *
join_prefetch_create(PlanState *node)
{
	const PlanState *scan = node;
	JoinPrefetch *prefetch;
	List *probes = NIL;

	while (IsA(scan, HashJoinState))
		scan = outerPlanState(scan);
	if (!IsA(scan, SeqScanState) ||
		((const ScanState *) scan)->ss_currentRelation->rd_tableam != GetHeapamTableAmRoutine())
		return NULL;
	for (; node != scan; node = outerPlanState(node))
	{
		Probe *probe = create_probe((HashJoinState *) node);

		if (probe != NULL)
			probes = lappend(probes, probe);
	}
	if (probes == NIL)
		return NULL;
	prefetch = palloc(sizeof(JoinPrefetch));
	*prefetch = (JoinPrefetch){(ScanState *) node, probes, InvalidBlockNumber, 0};
	return prefetch;
}

/* The buckets of the page's visible tuples after the current one.  Returns their number. */
static int
find_buckets(Probe *probe, HeapScanDesc scan, uint32 *buckets)
{
	TupleDesc descriptor = RelationGetDescr(scan->rs_base.rs_rd);
	bool is_varlena = TupleDescAttr(descriptor, probe->key - 1)->attlen == -1;
	Page page = BufferGetPage(scan->rs_cbuf);
	int count = 0;

	for (int i = (int) scan->rs_cindex + 1; i < (int) scan->rs_ntuples; i++)
	{
		ItemId item = PageGetItemId(page, scan->rs_vistuples[i]);
		HeapTupleData tuple = {.t_len = ItemIdGetLength(item),
							   .t_data = (HeapTupleHeader) PageGetItem(page, item)};
		bool isnull;
		Datum key = heap_getattr(&tuple, probe->key, descriptor, &isnull);

		if (isnull || (is_varlena && (VARATT_IS_EXTERNAL(DatumGetPointer(key)) ||
									  VARATT_IS_COMPRESSED(DatumGetPointer(key)))))
			continue;
		buckets[count++] = DatumGetUInt32(FunctionCall1Coll(&probe->hash, probe->collation, key)) &
						   (probe->join->hj_HashTable->nbuckets - 1);
	}
	return count;
}

static inline const HashJoinTupleData *
first_in_bucket(HashJoinTable table, uint32 bucket)
{
	if (table->parallel_state == NULL)
		return table->buckets.unshared[bucket];
	return dsa_get_address(table->area, dsa_pointer_atomic_read(&table->buckets.shared[bucket]));
}

static inline const HashJoinTupleData *
next_in_bucket(HashJoinTable table, const HashJoinTupleData *tuple)
{
	if (table->parallel_state == NULL)
		return tuple->next.unshared;
	return dsa_get_address(table->area, tuple->next.shared);
}

static void
fetch_buckets(Probe *probe, HeapScanDesc scan)
{
	HashJoinTable table = probe->join->hj_HashTable;
	uint32 buckets[MaxHeapTuplesPerPage];
	const HashJoinTupleData *tuples[MaxHeapTuplesPerPage];
	int count;

	if (table == NULL || table->nbatch != 1 || table->curbatch != 0)
		return;
	count = find_buckets(probe, scan, buckets);
	for (int i = 0; i < count; i++)
		tuples[i] = first_in_bucket(table, buckets[i]);

	/* The join reads a bucket to its end.  Few hold more than three rows. */
	for (int depth = 0; depth < 3; depth++)
	{
		int nleft = 0;

		for (int i = 0; i < count; i++)
		{
			tuples[nleft] = depth == 0 ? tuples[i] : next_in_bucket(table, tuples[i]);
			prefetch(tuples[nleft]);
			prefetch((const void *) ((uintptr_t) tuples[nleft] + FIRST_VALUE_OFFSET));
			nleft += tuples[nleft] != NULL;
		}
		count = nleft;
	}
}

void
join_prefetch_page(JoinPrefetch *prefetch)
{
	HeapScanDesc scan = (HeapScanDesc) prefetch->scan->ss_currentScanDesc;
	ListCell *cell;

	if (BufferIsValid(scan->rs_cbuf) && prefetch->nrows * WORTHWHILE_SHARE >= scan->rs_ntuples)
	{
		foreach(cell, prefetch->probes)
			fetch_buckets(lfirst(cell), scan);
	}
	prefetch->page = scan->rs_cblock;
	prefetch->nrows = 0;
}
