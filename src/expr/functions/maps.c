/* maps.c: maps made from arrays, texts and other maps. */
#include "expr/coercion.h"
#include "expr/functions/nested.h"
#include "expr/functions/regex.h"

static Status return_maps(Call *call, ListFiller fill)
{
    TRY(call_each_list(call, fill));
    return check_map_keys(call);
}

static Status pair_elements(Call *call, uint32_t row, Builder *const *children)
{
    if (call_span(call, 0, row).length != call_span(call, 1, row).length) {
        return FAIL(call->error, ERROR_MAP_KEY_VALUE_DIFF_SIZES,
                    "a map cannot be made of %u keys and %u values", call_span(call, 0, row).length,
                    call_span(call, 1, row).length);
    }
    for (uint32_t i = 0; i < 2; i++) {
        const Span span = call_span(call, i, row);
        TRY(builder_append_range(children[i], call_child(call, i, 0), span.offset, span.length,
                                 call->error));
    }
    return STATUS_OK;
}

static Status from_arrays(Call *call)
{
    return return_maps(call, pair_elements);
}

static const Expr *resolve_from_arrays(Resolution *call)
{
    return resolved(call, checked_map_type(call->context, child_type(call->arguments[0], 0),
                                           child_type(call->arguments[1], 0)));
}

static Status split_entries(Call *call, uint32_t row, Builder *const *children)
{
    const Span span = call_span(call, 0, row);
    const Vector *entries = call_child(call, 0, 0);
    if (entries->nulls && memchr(entries->nulls + span.offset, 1, span.length)) {
        return return_null(call, row);
    }
    for (uint32_t i = 0; i < 2; i++) {
        TRY(builder_append_range(children[i], entries->children[i], span.offset, span.length,
                                 call->error));
    }
    return STATUS_OK;
}

static Status from_entries(Call *call)
{
    return return_maps(call, split_entries);
}

static const Expr *resolve_from_entries(Resolution *call)
{
    const Type *entry = child_type(call->arguments[0], 0);
    if (entry->id != TYPE_STRUCT || entry->field_count != 2) return refuse_types(call);
    return resolved(call,
                    checked_map_type(call->context, entry->fields[0].type, entry->fields[1].type));
}

static Status concat(Call *call)
{
    for (uint32_t i = 0; i < 2; i++) {
        NEED(call->result->children[i] = join_lists(call, call->argument_count, i));
    }
    return check_map_keys(call);
}

static const Type *map_of_strings(ExprContext *context)
{
    return checked_map_type(context, type_of(TYPE_STRING), type_of(TYPE_STRING));
}

static const Expr *resolve_concat(Resolution *call)
{
    ExprContext *context = call->context;
    if (call->count == 0) {
        return expr_coerce(context, expr_call(context, "map", NULL, 0), map_of_strings(context));
    }
    return resolved(call, expr_unify(context, "the arguments of map_concat", call->arguments,
                                     call->count, UNIFY_VALUES));
}

static Status prepare_separator(const Call *call, Text text, Arena *arena, void **out)
{
    return regex_compile(text, false, arena, (Regex **)out, call->error);
}

/* The arguments are the array of pairs, and the pattern between a key and its value. */
static Status split_pairs(Call *call, uint32_t row, Builder *const *children)
{
    Regex *separator;
    TRY(call_prepared(call, call_text(call, 1, row), prepare_separator, &separator));
    const Span span = call_span(call, 0, row);
    for (uint32_t at = span.offset; at < span.offset + span.length; at++) {
        const Text pair = vector_text(call_child(call, 0, 0), at);
        Search search = {separator, pair};
        do {
            TRY(regex_next(&search, call->error));
        } while (search.found && search.end == 0);
        TRY(builder_append_text(
            children[0], search.found ? text_slice(pair, 0, search.start) : pair, call->error));
        TRY(search.found ? builder_append_text(
                               children[1], text_slice(pair, search.end, pair.length), call->error)
                         : builder_append_null(children[1], call->error));
    }
    return STATUS_OK;
}

static Status from_text(Call *call)
{
    return return_maps(call, split_pairs);
}

static const Expr *resolve_from_text(Resolution *call)
{
    static const ScalarFunction from_pairs = {{"map_of_pairs"}, from_text};
    ExprContext *context = call->context;
    const Expr *arguments[] = {expr_call(context, "split", call->arguments, 2), call->arguments[2]};
    Resolution of_pairs = {context, call->name, .arguments = arguments, .count = 2};
    return resolved_as(&of_pairs, &from_pairs, map_of_strings(context));
}

/* clang-format off */
const ScalarFunction map_functions[] = {
    {{"map_from_arrays", "keys array, values array", "map", "A map of two arrays of one length."},
     from_arrays, 0, resolve_from_arrays},
    {{"map_from_entries", "entries array", "map", "A map of structs of a key and a value."},
     from_entries, 0, resolve_from_entries},
    {{"map_concat", "entries map...?", "map", "The entries of all."}, concat, 0, resolve_concat},
    {{"str_to_map", "text string, between_pairs string = ',', inside_pair string = ':'", "map",
      "The map in `a:1,b:2`. The separators are regular expressions."},
     .resolve = resolve_from_text},
    {{0}},
};
/* clang-format on */
