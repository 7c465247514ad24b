/*
 * spill.c
 *		A grid that goes to disk when it outgrows its memory.
 *
 * Records are dealt out to tapes by their key's hash.  Each tape is then
 * merged into the empty grid, and dealt out again if it still does not fit.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "pivot/spill.h"

#define MIN_PARTITIONS 4
#define MAX_PARTITIONS 256

/* Keys that still share a tape this far down have the same hash. */
#define MAX_DEPTH 16

#define READ_BYTES (64 * 1024)

typedef struct Partition
{
	LogicalTape *tape;
	int depth;
} Partition;

static void
write_record(void *arg, uint32 hash, const StringInfoData *record)
{
	Spill *spill = arg;
	MemoryContext caller = MemoryContextSwitchTo(spill->memory);
	uint64 mixed = murmurhash32(hash + spill->depth);
	LogicalTape **tape = &spill->partitions[mixed * spill->npartitions >> 32];

	if (spill->tapes == NULL)
		spill->tapes = LogicalTapeSetCreate(true, NULL, -1);
	if (*tape == NULL)
		*tape = LogicalTapeCreate(spill->tapes);
	LogicalTapeWrite(*tape, record->data, record->len);
	MemoryContextSwitchTo(caller);
}

Spill *
spill_create(const GridSpec *spec)
{
	Spill *spill = palloc0(sizeof(Spill));
	Size nbuffers;

	spill->memory =
		AllocSetContextCreate(CurrentMemoryContext, "etl pivot tapes", ALLOCSET_DEFAULT_SIZES);
	spill->grid = grid_create(spec, write_record, spill);
	spill->limit = spill->grid->limit;
	nbuffers = spill->limit / 3 / BLCKSZ;
	spill->npartitions = Max(MIN_PARTITIONS, Min(nbuffers, MAX_PARTITIONS));
	spill->partitions = palloc0_array(LogicalTape *, spill->npartitions);
	return spill;
}

static void
drain(Spill *spill)
{
	while (grid_drain_block(spill->grid))
		continue;
	spill->drained = true;
}

/* Call after each addition to the grid. */
void
spill_if_overfull(Spill *spill)
{
	if (grid_is_overfull(spill->grid))
		drain(spill);
}

/* Afterwards the rows in the grid, if any, are complete. */
void
spill_end_input(Spill *spill)
{
	MemoryContext caller = MemoryContextSwitchTo(spill->memory);

	if (spill->drained)
		drain(spill);
	spill->drained = false;
	for (int i = 0; i < spill->npartitions; i++)
	{
		Partition *partition;

		if (spill->partitions[i] == NULL)
			continue;
		partition = palloc(sizeof(Partition));
		*partition = (Partition){spill->partitions[i], spill->depth + 1};
		LogicalTapeRewindForRead(partition->tape, BLCKSZ);
		spill->waiting = lappend(spill->waiting, partition);
		spill->partitions[i] = NULL;
	}
	MemoryContextSwitchTo(caller);
}

/* Append the tape's next record.  False at its end. */
static bool
read_record(LogicalTape *tape, StringInfo records)
{
	uint32 length;
	Size nread = LogicalTapeRead(tape, &length, sizeof(length));

	if (nread == 0)
		return false;
	if (nread == sizeof(length))
	{
		enlargeStringInfo(records, length);
		memcpy(records->data + records->len, &length, sizeof(length));
		nread += LogicalTapeRead(tape, records->data + records->len + nread, length - nread);
	}
	if (nread != length)
		ereport(ERROR,
				(errcode(ERRCODE_IO_ERROR), errmsg("unexpected end of a pivot's temporary file")));
	records->len += length;
	return true;
}

/* Replace the grid's rows by the next complete ones, perhaps none.  False if there are no more. */
bool
spill_load_next(Spill *spill)
{
	MemoryContext caller = MemoryContextSwitchTo(spill->memory);
	Partition *partition = spill->waiting != NIL ? llast(spill->waiting) : NULL;
	StringInfoData records;
	bool more = true;

	grid_clear(spill->grid);
	if (partition != NULL)
	{
		spill->waiting = list_delete_last(spill->waiting);
		spill->depth = partition->depth;
		spill->grid->limit = spill->depth == MAX_DEPTH ? SIZE_MAX : spill->limit;
		initStringInfo(&records);
		while (more)
		{
			CHECK_FOR_INTERRUPTS();
			records.len = 0;
			while (more && records.len < Min(READ_BYTES, spill->grid->limit / 64))
				more = read_record(partition->tape, &records);
			grid_merge(spill->grid, records.data, records.data + records.len, NULL);
			spill_if_overfull(spill);
		}
		pfree(records.data);
		LogicalTapeClose(partition->tape);
		pfree(partition);
		spill_end_input(spill);
	}
	MemoryContextSwitchTo(caller);
	return !more;
}

/* Forget all rows, once the input has ended. */
void
spill_start_afresh(Spill *spill)
{
	(void) spill_close(spill);
	MemoryContextReset(spill->memory);
	spill->waiting = NIL;
	spill->depth = 0;
	spill->grid->limit = spill->limit;
	grid_clear(spill->grid);
}

/* Returns the bytes of disk that were used. */
int64
spill_close(Spill *spill)
{
	int64 bytes = 0;

	if (spill->tapes != NULL)
	{
		bytes = (int64) LogicalTapeSetBlocks(spill->tapes) * BLCKSZ;
		LogicalTapeSetClose(spill->tapes);
		spill->tapes = NULL;
	}
	return bytes;
}
