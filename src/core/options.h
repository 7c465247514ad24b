/*
 * options.h
 *		Typed access to the members of a jsonb object in a flow value.
 *
 * Anybody can build a flow by hand, so each accessor checks what it finds.  A
 * missing member and a JSON null are the same thing.
 */
#ifndef ETL_OPTIONS_H
#define ETL_OPTIONS_H

#include "nodes/pg_list.h"
#include "utils/jsonb.h"

#include "compat.h"

typedef JsonbContainer Options;

/* The keys of options_allow, or the choices of option_choice. */
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

extern COMPAT_NORETURN void options_damaged(const char *detail);
extern Options *options_from_jsonb(Jsonb *value);
extern void options_allow(Options *options, const char *const *keys);
extern bool option_is_set(Options *options, const char *key);
extern char *option_text(Options *options, const char *key);
extern char *option_required_text(Options *options, const char *key);
extern bool option_bool(Options *options, const char *key, bool otherwise);
extern int option_int(Options *options, const char *key, int otherwise);
extern int option_choice(Options *options, const char *key, const char *const *choices);
extern Options *option_object(Options *options, const char *key);
extern List *option_objects(Options *options, const char *key);
extern List *option_texts(Options *options, const char *key);
extern List *option_ints(Options *options, const char *key);

extern char *parameter_text(Jsonb *params, const char *name);

#endif /* ETL_OPTIONS_H */
