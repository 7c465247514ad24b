/*
 * binding.c
 *		Settling a file step's columns, and binding each file's fields to them.
 *
 * Where the columns are not listed, they are those of all files together.  So
 * a column that only some files have is "missing" from the others, whichever
 * file comes first.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "core/names.h"
#include "files/binding.h"

const Column text_column = {.type = TEXTOID, .typmod = -1, .collation = DEFAULT_COLLATION_OID};

static Column *
add_like(Shape *shape, const char *name, const Column *model)
{
	return shape_add(shape, name, model->type, model->typmod, model->collation);
}

static Header *
read_header(const FileColumns *columns, Reader *reader)
{
	const FilesStep *step = columns->step;

	return header_read(reader, columns->wanted,
					   !step->other_type && !step->skip_unmatched && !step->null_missing);
}

static bool
is_named(const Column *column, const char *name)
{
	return name != NULL && strcmp(name_fold(column->name), name_fold(name)) == 0;
}

/* The target's columns that a field may fill. */
static Shape *
places_in_target(const FilesStep *step, const Shape *target)
{
	Shape *places = shape_create();

	for (int i = 0; i < target->ncolumns; i++)
	{
		const Column *column = &target->columns[i];

		if (!is_named(column, step->file_column) && !is_named(column, step->line_column))
			add_like(places, column->name, column);
	}
	return places;
}

static void
add_listed(Shape *shape, const Shape *listed, const Shape *places)
{
	const int *match = places ? shape_match(listed, places) : NULL;

	for (int i = 0; i < listed->ncolumns; i++)
	{
		const Column *model = &listed->columns[i];

		if (!OidIsValid(model->type))
			model = match && match[i] != NO_COLUMN ? &places->columns[match[i]] : &text_column;
		add_like(shape, listed->columns[i].name, model);
	}
}

/* Add the header's columns that are new, in the shape's own memory. */
static void
add_unlisted(FileColumns *columns, const Shape *names, const Shape *places)
{
	const FilesStep *step = columns->step;
	const int *known = shape_match(names, columns->shape);
	const int *place = places ? shape_match(names, places) : NULL;
	int nlisted = step->columns ? step->columns->ncolumns : 0;
	MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(columns));

	for (int i = 0; i < names->ncolumns; i++)
	{
		const Column *field = &names->columns[i];

		if (known[i] != NO_COLUMN && (places == NULL || known[i] < nlisted))
			continue;
		if (places == NULL)
			add_like(columns->shape, pstrdup(field->name),
					 step->other_type ? step->other_type : &text_column)
				->comment = field->comment ? pstrdup(field->comment) : NULL;
		else if (place[i] != NO_COLUMN &&
				 shape_find_exact(columns->shape, places->columns[place[i]].name) == NO_COLUMN)
			shape_add_copy(columns->shape, &places->columns[place[i]]);
	}
	MemoryContextSwitchTo(caller);
}

/* False if no file has a header. */
static bool
add_from_headers(FileColumns *columns, const Shape *places, const List *files, Row *origin)
{
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "etl file", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(memory);
	bool found = false;
	ListCell *cell;

	foreach(cell, files)
	{
		const Header *header =
			read_header(columns, reader_open(lfirst(cell), columns->step->format, false, origin));

		if (header != NULL)
			add_unlisted(columns, header->names, places);
		found |= header != NULL;
		MemoryContextReset(memory);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(memory);
	return found;
}

/* The listed columns come first. */
static bool
is_typed_by_step(const FilesStep *step, int column)
{
	if (step->columns != NULL && column < step->columns->ncolumns)
		return OidIsValid(step->columns->columns[column].type);
	return step->other_type != NULL;
}

/* Give the columns that nothing has typed the types that the caller lists for them. */
static bool
take_asked_types(FileColumns *columns, const Shape *asked)
{
	const int *match = shape_match(asked, columns->shape);
	bool found = false;

	for (int i = 0; i < asked->ncolumns; i++)
	{
		const Column *model = &asked->columns[i];
		int position = match[i];

		if (position == NO_COLUMN || model->type == TEXTOID ||
			is_typed_by_step(columns->step, position))
			continue;
		columns->shape->columns[position] = (Column){columns->shape->columns[position].name,
													 model->type, model->typmod, model->collation};
		found = true;
	}
	return found;
}

/* Text would pass as it is, and a later cast would read 03.04.2026 or 1.234 its own way. */
static void
require_types(const FilesStep *step, bool has_types)
{
	has_types |= step->other_type != NULL;
	for (int i = 0; step->columns != NULL && i < step->columns->ncolumns; i++)
		has_types |= OidIsValid(step->columns->columns[i].type);
	if (!has_types && (step->format->date_format != NULL || step->format->decimal_mark != '\0'))
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				 errmsg("%s has no effect, because every column is read as text",
						step->format->date_format ? "date_format" : "decimal_mark"),
				 errhint("Give the types in \"columns\". etl.describe_files suggests them.")));
}

/* "origin" is kept pointing at the file in hand, for errors. */
FileColumns *
file_columns_settle(const FilesStep *step, const Shape *target, const Shape *asked,
					FileSelection files, Row *origin)
{
	FileColumns *columns = palloc0(sizeof(FileColumns));
	const Shape *places = target ? places_in_target(step, target) : NULL;
	const Shape *listed = step->columns;

	/* Without a header, nothing shows which of the target's columns a file leaves out. */
	if (listed == NULL && !step->format->header)
		listed = places;

	columns->step = step;
	columns->wanted = listed ? listed : places;
	columns->shape = shape_create();
	if (listed != NULL)
		add_listed(columns->shape, listed, places);

	/* With no rows to read, the steps that follow still need their columns. */
	if (listed == NULL || step->other_type != NULL)
		columns->lacks_header = !add_from_headers(columns, places, files.pending, origin) &&
								!add_from_headers(columns, places, files.matched, origin);
	origin->file = NULL;
	if (columns->lacks_header && columns->wanted == NULL)
		ereport(ERROR,
				(errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
				 files.matched != NIL
					 ? errmsg("the files that match \"%s\" are empty", files.path)
					 : errmsg("no file matches \"%s\", so the columns are unknown", files.path),
				 errhint("To read no rows, list the columns in \"columns\".")));
	require_types(step, target != NULL || (asked != NULL && take_asked_types(columns, asked)));
	return columns;
}

/* Add to a list that outlives the file.  A report shows only its start, so it need not be whole. */
static void
remember(FileColumns *columns, List **list, const List *names)
{
	MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(columns));
	ListCell *cell;

	foreach(cell, names)
	{
		if (list_length(*list) < MAX_FILE_COLUMNS && !names_contain(*list, lfirst(cell)))
			*list = lappend(*list, pstrdup(lfirst(cell)));
	}
	MemoryContextSwitchTo(caller);
}

static List *
add_quoted(List *names, const Column *column)
{
	return lappend(names, unconstify(char *, quote_identifier(column->name)));
}

static void
check_missing(FileColumns *columns, Binding *binding)
{
	const Shape *shape = columns->shape;
	bool *filled = palloc0_array(bool, shape->ncolumns);
	List *names = NIL;

	for (int i = 0; i < binding->header->nnamed; i++)
	{
		if (binding->columns[i] >= 0)
			filled[binding->columns[i]] = true;
	}
	for (int i = 0; i < shape->ncolumns; i++)
	{
		if (filled[i])
			continue;
		binding->missing = lappend_int(binding->missing, i);
		names = add_quoted(names, &shape->columns[i]);
	}
	if (names != NIL && !columns->step->null_missing)
		ereport(ERROR, (errcode(ERRCODE_UNDEFINED_COLUMN),
						errmsg_plural("the file lacks column %s", "the file lacks columns %s",
									  list_length(names), names_for_message(names)),
						errdetail("Its columns are %s.", shape_list_names(binding->header->names)),
						errhint("To read NULL for a column that is listed, or that other files "
								"have, use missing => 'null'.")));
	remember(columns, &columns->missing, names);
}

static void
check_unmatched(FileColumns *columns, const List *names)
{
	const Shape *places = columns->wanted ? columns->wanted : columns->shape;

	if (names != NIL && !columns->step->skip_unmatched)
		ereport(
			ERROR,
			(errcode(ERRCODE_UNDEFINED_COLUMN),
			 errmsg_plural("the file's column %s has no place",
						   "the file's columns %s have no place", list_length(names),
						   names_for_message(names)),
			 errdetail("The wanted columns are %s.", shape_list_names(places)),
			 columns->step->columns
				 ? errhint("Add to \"columns\", give other_type, or use unmatched => 'skip'.")
				 : errhint("Add to the table, or use unmatched => 'skip'. To rename columns, run "
						   "etl.step_files and then etl.step_output with a mapping.")));
	remember(columns, &columns->skipped, names);
}

/* Read the file's header, and match its fields by name.  NULL if the file is empty. */
Binding *
file_columns_bind(FileColumns *columns, Reader *reader)
{
	const Header *header = read_header(columns, reader);
	List *unmatched = NIL;
	Binding *binding;
	const int *match;

	if (header == NULL)
		return NULL;
	binding = palloc0(sizeof(Binding));
	binding->header = header;
	binding->columns = palloc_array(int, header->nfields);
	binding->rejects = shape_create();
	for (int i = 0; i < header->nfields; i++)
		binding->columns[i] = FIELD_UNNAMED;

	match = shape_match(header->names, columns->shape);
	for (int i = 0; i < header->names->ncolumns; i++)
	{
		bool matched = match[i] != NO_COLUMN;
		const Column *column =
			matched ? &columns->shape->columns[match[i]] : &header->names->columns[i];

		binding->columns[header->positions[i]] = matched ? match[i] : FIELD_SKIPPED;
		add_like(binding->rejects, column->name, &text_column);
		if (!matched)
			unmatched = add_quoted(unmatched, column);
	}
	for (int i = 0; i < header->nnamed && columns->step->skip_unmatched; i++)
	{
		if (binding->columns[i] != FIELD_UNNAMED)
			continue;
		binding->columns[i] = FIELD_SKIPPED;
		unmatched = lappend(unmatched, psprintf("field %d", i + 1));
	}
	check_missing(columns, binding);
	check_unmatched(columns, unmatched);
	return binding;
}
