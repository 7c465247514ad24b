/*
 * origin.c
 *		Carrying each row's file and line through a query, in a column.
 *
 * A row that is rejected after a lookup should still say where it was read.
 * The column is a bigint: the file's number, then LINE_BITS of line.
 */
#include "postgres.h"

#include "utils/hsearch.h"
#include "utils/memutils.h"

#include "operator/origin.h"

#define LINE_BITS 40

typedef struct NumberedFile
{
	const char *path; /* the key: a file's rows share this pointer */
	uint64 number;
} NumberedFile;

struct OriginFiles
{
	HTAB *numbers;
	List *paths;
	const NumberedFile *last;
};

typedef struct Origins
{
	Consumer consumer;
	Consumer *next;
	OriginFiles *files;
	int column;
	BatchBuffer *buffer;
} Origins;

OriginFiles *
origin_files_create(void)
{
	OriginFiles *files = palloc0(sizeof(OriginFiles));
	HASHCTL control = {
		.keysize = sizeof(char *), .entrysize = sizeof(NumberedFile), .hcxt = CurrentMemoryContext};

	files->numbers =
		hash_create("etl origins", 16, &control, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	return files;
}

/* Behind a sort or join, the files' rows come in any order. */
static uint64
number_of_file(OriginFiles *files, const char *path)
{
	NumberedFile *file;
	bool is_known;

	if (files->last != NULL && files->last->path == path)
		return files->last->number;
	files->last = file = hash_search(files->numbers, &path, HASH_ENTER, &is_known);
	if (!is_known)
	{
		MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(files));

		file->number = list_length(files->paths);
		files->paths = lappend(files->paths, unconstify(char *, path));
		MemoryContextSwitchTo(caller);
	}
	return file->number;
}

static void
pack(Consumer *self, const Batch *batch)
{
	Origins *origins = (Origins *) self;
	BatchBuffer *buffer = origins->buffer;

	for (const Row *input = batch->rows; input < batch->rows + batch->nrows; input++)
	{
		Row *row = &buffer->batch.rows[buffer->batch.nrows++];

		memcpy(row->values, input->values, origins->column * sizeof(Datum));
		memcpy(row->nulls, input->nulls, origins->column * sizeof(bool));
		row->values[origins->column] =
			Int64GetDatum(number_of_file(origins->files, input->file) << LINE_BITS | input->line);
		row->nulls[origins->column] = false;
		if (batch_buffer_is_full(buffer))
			batch_buffer_send(buffer, origins->next);
	}
	batch_buffer_send(buffer, origins->next);
}

static void
unpack(Consumer *self, const Batch *batch)
{
	Origins *origins = (Origins *) self;
	Row *rows = origins->buffer->batch.rows;

	for (int i = 0; i < batch->nrows; i++)
	{
		uint64 origin = DatumGetInt64(batch->rows[i].values[origins->column]);

		rows[i] = batch->rows[i];
		if (rows[i].nulls[origins->column] ||
			origin >> LINE_BITS >= list_length(origins->files->paths))
			continue;
		rows[i].file = list_nth(origins->files->paths, origin >> LINE_BITS);
		rows[i].line = origin & ((UINT64CONST(1) << LINE_BITS) - 1);
	}
	origins->buffer->batch.nrows = batch->nrows;
	batch_buffer_send(origins->buffer, origins->next);
}

static bool
origins_parallel_safe(Consumer *self)
{
	return consumer_is_parallel_safe(((Origins *) self)->next);
}

/* It adds the column behind the input's. */
Consumer *
origin_packer_create(OriginFiles *files, int ncolumns, Consumer ***outlet)
{
	Origins *origins = palloc(sizeof(Origins));

	*origins = (Origins){{pack, NULL, origins_parallel_safe},
						 &discarding_consumer,
						 files,
						 ncolumns,
						 batch_buffer_create(ncolumns + 1)};
	*outlet = &origins->next;
	return &origins->consumer;
}

/* It leaves the column in place. */
Consumer *
origin_unpacker_create(OriginFiles *files, int column, Consumer *next)
{
	Origins *origins = palloc(sizeof(Origins));

	*origins = (Origins){
		{unpack, NULL, origins_parallel_safe}, next, files, column, batch_buffer_create(0)};
	return &origins->consumer;
}
