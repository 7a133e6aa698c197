-- Finds the entries that refer to attachments without reading the others.
CREATE INDEX entries_with_attachments ON entries (at) WHERE instr(blocks, '"digest"');
