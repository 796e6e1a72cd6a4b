# The JSON walker. It reads valid, usual JSON, and gives up at all else.
#
# Each function takes the place to read from, and returns the place after what it read, or NULL.
# The text is a bytes object, which ends with a NUL. No rule passes that, so only loads of several
# bytes need to check for the end.

ctypedef const uint8_t* Cursor

cdef Skip skip_brackets = NULL

cdef struct Json:
    Cursor end
    Outcome outcome  # Why it gave up.
    Sighting* sighting
    RepeatCache* cache


cdef Cursor give_up(Json* text, Cursor at) noexcept nogil:
    text.outcome = CUT_OFF if at >= text.end else UNUSUAL
    return NULL


cdef inline Cursor checked_put(Json* text, Outcome outcome, Cursor after) noexcept nogil:
    if outcome == DONE:
        return after
    text.outcome = outcome
    return NULL


cdef inline Cursor past_space(Cursor at, Cursor end) noexcept nogil:
    while at[0] <= c" " and (at[0] == c" " or at[0] == c"\n" or at[0] == c"\r" or at[0] == c"\t"):
        at += 1
        if at[0] == c" ":
            at = space_run(at, end)
    return at


cdef inline Cursor plain_string(Json* text, Cursor at, Span* found) noexcept nogil:
    """A string with no escape."""
    if at[0] != c'"':
        return give_up(text, at)
    found[0] = Span(at + 1, plain_run(at + 1, text.end))
    return found.end + 1 if found.end[0] == c'"' else give_up(text, found.end)


cdef inline Cursor copy_string(Json* text, Cursor at, Buffer* out, uint8_t slot) noexcept nogil:
    if at[0] != c'"':
        return give_up(text, at)
    cdef Span found = Span(at + 1, plain_run(at + 1, text.end))
    if found.end[0] != c'"':
        return copy_escaped(text, at, out, slot)
    return checked_put(text, put(out, slot, found, text.end), found.end + 1)


cdef Cursor copy_escaped(Json* text, Cursor at, Buffer* out, uint8_t slot) noexcept nogil:
    """A scheduler's message often has quotes, and Go writes <, > and & by their codes."""
    cdef Cursor after = skip_string(text, at)
    if not after:
        return NULL
    cdef Py_ssize_t start = open_entry(out, slot, after - at)
    cdef int byte
    if not start:
        return checked_put(text, NO_MEMORY, NULL)
    at += 1
    while at != after - 1:
        byte = at[0]
        at += 1
        if byte == c"\\":
            byte = at[0]
            at += 1
            if byte == c"u" and after - at > 4 and at[0] == c"0" and at[1] == c"0":
                byte = 16 * hex_digit(at[2]) + hex_digit(at[3])
                at += 4
            elif byte == c"n":
                byte = c"\n"
            elif byte != c'"' and byte != c"\\" and byte != c"/":
                byte = 0x100
            if byte > 0x7F:
                return give_up(text, at)
        out.data[out.size] = byte
        out.size += 1
    close_entry(out, start)
    return after


cdef inline int hex_digit(uint8_t digit) noexcept nogil:
    if c"0" <= digit <= c"9":
        return digit - c"0"
    return (digit | 0x20) - c"a" + 10 if c"a" <= (digit | 0x20) <= c"f" else 0x100


cdef inline Cursor skip_string(Json* text, Cursor at) noexcept nogil:
    at = plain_run(at + 1, text.end)
    while at[0] != c'"':
        if at[0] != c"\\" or text.end - at < 2:
            return give_up(text, at + (at[0] == c"\\"))
        at = plain_run(at + 2, text.end)
    return at + 1


cdef inline Cursor skip_word(
    Json* text, Cursor at, const char* word, Py_ssize_t size
) noexcept nogil:
    if text.end - at < size:
        return give_up(text, text.end)
    return give_up(text, at) if memcmp(at, word, size) else at + size


cdef inline Cursor skip_integer(Json* text, Cursor at) noexcept nogil:
    """A fraction or an exponent is left where it stands, and there the next comma is missed."""
    cdef Cursor first = at + (at[0] == c"-"), after = first
    while c"0" <= after[0] <= c"9":
        after += 1
    if not 0 < after - first < MAX_DIGITS or (first[0] == c"0" and after - at > 1):
        return give_up(text, after)
    return after


cdef inline Cursor copy_integer(Json* text, Cursor at, Buffer* out, uint8_t slot) noexcept nogil:
    cdef Cursor after = skip_integer(text, at)
    return checked_put(text, put(out, slot, Span(at, after), text.end), after) if after else NULL


cdef inline Cursor skip_value(Json* text, Cursor at) noexcept nogil:
    cdef Cursor after
    if at[0] == c'"':
        return skip_string(text, at)
    if (at[0] | 0x20) == c"{":
        if at[1] == at[0] + 2:  # Empty: each closing bracket is two above its partner.
            return at + 2
        after = skip_brackets(at, text.end)
        return after if after and after <= text.end else give_up(text, after if after else at)
    if at[0] == c"t":
        return skip_word(text, at, "true", 4)
    if at[0] == c"n":
        return skip_word(text, at, "null", 4)
    return skip_word(text, at, "false", 5) if at[0] == c"f" else skip_integer(text, at)


cdef inline Cursor pass_value(Json* text, Cursor at) noexcept nogil:
    """One that is not read, and so may differ between like objects."""
    cdef Cursor after = skip_value(text, at)
    note_hole(text.cache, at, after)
    return after


cdef inline Cursor take_key(Json* text, Cursor at, Span* key) noexcept nogil:
    """Returns the start of the member's value."""
    at = plain_string(text, at, key)
    if not at:
        return NULL
    if at[0] != c":":
        at = past_space(at, text.end)
        if at[0] != c":":
            return give_up(text, at)
    return past_space(at + 1, text.end)


cdef inline bint enter(Json* text, Cursor* at, uint8_t opener) noexcept nogil:
    """Pass an opening bracket. False if that fails, or if the closing one comes next."""
    if at[0][0] != opener:
        at[0] = give_up(text, at[0])
        return False
    at[0] = past_space(at[0] + 1, text.end)
    if at[0][0] != opener + 2:
        return True
    at[0] += 1
    return False


cdef inline bint goes_on(Json* text, Cursor* at, uint8_t closer) noexcept nogil:
    """After a member or an item: pass the comma, or else the closing bracket."""
    if not at[0]:
        return False
    if at[0][0] != c",":
        at[0] = past_space(at[0], text.end)
        if at[0][0] != c",":
            at[0] = at[0] + 1 if at[0][0] == closer else give_up(text, at[0])
            return False
    at[0] = past_space(at[0] + 1, text.end)
    return True


cdef Cursor walk_members(Json* text, Cursor at, const Level* level, Buffer* outs) noexcept nogil:
    cdef bint more = enter(text, &at, c"{")
    cdef uint64_t seen = 0
    cdef const Step* step
    cdef Span key
    cdef Cursor value
    while more:
        at = take_key(text, at, &key)
        if not at:
            break
        step = step_named(level, key)
        if step:
            if seen & step.bit:
                return give_up(text, key.at)
            seen |= step.bit
        if step == NULL:
            at = pass_value(text, at)
        elif at[0] == c"n":
            at = skip_word(text, at, "null", 4)
        elif step.action == COPY_TEXT:
            at = copy_string(text, at, outs + step.section, step.slot)
        elif step.action == GO_THROUGH:
            at = walk_members(text, at, step.inner, outs)
        else:
            value, at = at, walk_member(text, at, step, outs + step.section)
            while step.also and at:
                step = step.also
                at = walk_member(text, value, step, outs + step.section)
        more = goes_on(text, &at, c"}")
    return at


cdef Cursor walk_member(Json* text, Cursor at, const Step* step, Buffer* out) noexcept nogil:
    cdef Span name
    if step.form > THROUGH:
        at = give_up(text, at) if step.form == STOP else plain_string(text, at, &name)
        return checked_put(text, sight(text.sighting, step, name), at) if at else NULL
    text.sighting.has_telltale |= step.is_telltale
    cdef Repeat repeat = text.cache.of_step[step.repeat]
    cdef Cursor after = at if repeat.step == step else NULL
    while after and next_difference(&repeat, &after, text.end):
        after = skip_value(text, after)
    if after:
        return checked_put(text, write_repeat(&repeat, out), after)
    repeat = begin_repeat(text.cache, step, at, out)
    cdef uint8_t opener = c"{" if step.is_map else c"["
    cdef bint more = step.repeated and enter(text, &at, opener)
    while more:
        at = walk_keyed(text, at, step, out) if step.is_map else walk_value(text, at, step, out)
        more = goes_on(text, &at, opener + 2)
    if not step.repeated:
        at = walk_value(text, at, step, out)
    if at:
        keep_repeat(text.cache, repeat, at, out)
    return at


cdef inline Cursor walk_value(Json* text, Cursor at, const Step* step, Buffer* out) noexcept nogil:
    cdef Py_ssize_t start
    if step.form < LABELS:
        return copy_scalar(text, at, step, out)
    start = open_entry(out, step.slot, 0)
    if not start:
        return checked_put(text, NO_MEMORY, NULL)
    cdef Span* holes = text.cache.next_hole
    cdef Cursor after
    if step.unnamed:  # The name of an item that is dropped stays a hole.
        after = walk_members(text, at, step.unnamed, out)
        if not after or out.size == start:
            out.size = start - HEADER
            return after
        out.size, text.cache.next_hole = start, holes
    if step.form == MESSAGE:
        at = walk_members(text, at, step.inner, out)
    else:
        at = walk_map(text, at, step, out)
    if at:
        end_entry(out, start, DONE if is_kept(out, start, step) else DROPPED)
    return at


cdef Cursor walk_keyed(Json* text, Cursor at, const Step* step, Buffer* out) noexcept nogil:
    """One entry of a map of messages."""
    cdef Span key
    at = take_key(text, at, &key)
    if not at:
        return NULL
    cdef Py_ssize_t start = open_entry(out, step.slot, 0)
    if not start or put_long(out, 0, key) != DONE:
        return checked_put(text, NO_MEMORY, NULL)
    at = walk_members(text, at, step.inner, out) if step.inner else pass_value(text, at)
    close_entry(out, start)
    return at


cdef Cursor copy_scalar(Json* text, Cursor at, const Step* step, Buffer* out) noexcept nogil:
    cdef bint takes_numbers = step.form == QUANTITY or step.form == INT_OR_STRING
    if step.form == INTEGER or (takes_numbers and c"0" <= at[0] <= c"9"):
        return copy_integer(text, at, out, step.slot)
    if step.form != FLAG and step.form != PRESENT:
        return copy_string(text, at, out, step.slot)
    cdef bint is_flag = at[0] == c"t" or at[0] == c"f", is_list = at[0] == c"["
    if is_flag != (step.form == FLAG) or not (is_flag or is_list or at[0] in b'"{'):
        return give_up(text, at)
    # An object's members become holes, so that like pods may differ in them.
    cdef bint is_object = at[0] == c"{"
    cdef Cursor after
    after = walk_members(text, at, &NO_STEPS, out) if is_object else skip_value(text, at)
    if not after:
        return NULL
    if step.form == PRESENT and not is_object:
        if (past_space(at + 1, text.end) if is_list else at + 1) == after - 1:
            return after
    return checked_put(text, put_integer(out, step.slot, at[0] != c"f"), after)


cdef Cursor walk_map(Json* text, Cursor at, const Step* step, Buffer* out) noexcept nogil:
    cdef Span key
    cdef bint more = enter(text, &at, c"{")
    while more:
        at = take_key(text, at, &key)
        if at and step.text_count and not is_among(key, step):
            at = pass_value(text, at)
        elif not at or not checked_put(text, put(out, 0, key, text.end), at):
            return NULL
        elif at[0] != c'"' and step.form == AMOUNTS and at[0] != c"-":
            at = copy_integer(text, at, out, 0)
        else:
            at = copy_string(text, at, out, 0)
        more = goes_on(text, &at, c"}")
    return at


cdef Cursor walk_json_object(
    Json* text, Cursor at, Batch* batch, const Tree* expected
) noexcept nogil:
    """One object, with the tree of whatever kind it turns out to be."""
    text.sighting = begin_item(batch, expected)
    cdef Cursor after = walk_members(text, at, text.sighting.tree.named, batch.outs)
    if not after and text.outcome == OTHER_KIND:
        undo_item(batch)
        forget_repeats(&batch.cache)
        after = walk_members(text, at, text.sighting.tree.named, batch.outs)
    if after and after - at > LARGEST:
        return give_up(text, at)
    return checked_put(text, end_item(batch, DONE, expected), after) if after else NULL


cdef Span TYPE_KEY = lasting_text("type"), OBJECT_KEY = lasting_text("object")


cdef Cursor walk_json_document(Json* text, Cursor start, Batch* batch) noexcept nogil:
    """An object, or a watch event whose members are its type and its object."""
    cdef Span key, event = Span(NULL, NULL)
    cdef Py_ssize_t count = batch.count
    cdef Cursor at = start
    cdef bint more = enter(text, &at, c"{")
    if not (more and take_key(text, at, &key) and (same(key, TYPE_KEY) or same(key, OBJECT_KEY))):
        return walk_json_object(text, start, batch, NULL)
    while more:
        at = take_key(text, at, &key)
        if at and same(key, TYPE_KEY) and event.at == NULL:
            at = plain_string(text, at, &event)
        elif at and same(key, OBJECT_KEY) and batch.count == count:
            at = walk_json_object(text, at, batch, NULL)
        elif at:
            at = give_up(text, start)
        more = goes_on(text, &at, c"}")
    if at and batch.count > count and is_usual_event(event):
        batch.items[count].event = event
        return at
    batch.count = count
    return give_up(text, start) if at else NULL


cdef Outcome walk_json(Span* rest, Batch* batch, bint listed, const Tree* expected) noexcept nogil:
    """Fill the batch with a list's items, or with documents. `rest` moves past each one."""
    cdef Json text = Json(rest.end, DONE, NULL, &batch.cache)
    cdef Cursor at = rest.at
    while batch.count < BATCH_ITEMS:
        if listed:
            at = walk_json_object(&text, past_space(at, text.end), batch, expected)
        else:
            at = walk_json_document(&text, at, batch)
        if not at:
            return text.outcome
        rest.at = at
        at = past_space(at, text.end)
        if at[0] != (c"," if listed else c"{"):
            break
        at += listed
    return DONE
