"""RFC 6962 Merkle trees. The two checks follow RFC 9162, sections 2.1.3.2 and 2.1.4.2."""

from collections.abc import Sequence
from hashlib import sha256

HASH_SIZE = 32


def leaf_hash(entry: bytes) -> bytes:
    return sha256(b"\0" + entry).digest()


def _node(left: bytes, right: bytes) -> bytes:
    return sha256(b"\1" + left + right).digest()


def _split(size: int) -> int:
    """The largest power of two below `size`."""
    return 1 << (size - 1).bit_length() - 1


class Tree:
    """Keeps every complete subtree's hash, so that any root or proof costs O(log n) hashes."""

    def __init__(self) -> None:
        self._levels: list[list[bytes]] = [[]]

    def __len__(self) -> int:
        return len(self._levels[0])

    def append(self, entry: bytes) -> None:
        digest = leaf_hash(entry)
        for level in self._levels:
            level.append(digest)
            if len(level) % 2:
                return
            digest = _node(level[-2], level[-1])
        self._levels.append([digest])

    def root(self, size: int) -> bytes:
        return self._hash(0, size) if size else sha256().digest()

    def inclusion_proof(self, index: int, size: int) -> list[bytes]:
        return self._descend(index, size, until_aligned=False)[0]

    def consistency_proof(self, old_size: int, size: int) -> list[bytes]:
        proof, start = self._descend(old_size - 1, size, until_aligned=True)
        return [self._hash(start, old_size), *proof] if start else proof

    def _descend(self, index: int, end: int, *, until_aligned: bool) -> tuple[list[bytes], int]:
        """The siblings on the way down to a leaf, lowest first, and where the last subtree starts."""
        start, siblings = 0, []
        while end != index + 1 or (start != index and not until_aligned):
            middle = start + _split(end - start)
            if index < middle:
                siblings.append(self._hash(middle, end))
                end = middle
            else:
                siblings.append(self._hash(start, middle))
                start = middle
        return siblings[::-1], start

    def _hash(self, start: int, end: int) -> bytes:
        size = end - start
        if size.bit_count() == 1:
            return self._levels[size.bit_length() - 1][start // size]
        middle = start + _split(size)
        return _node(self._hash(start, middle), self._hash(middle, end))


class ProofTree(Tree):
    """What a valid inclusion proof shows of its tree: roots and consistency proofs, at each of `sizes`."""

    def __init__(self, entry: bytes, index: int, size: int, proof: Sequence[bytes]) -> None:
        self._known, start, end = {(index, index + 1): leaf_hash(entry)}, 0, size
        for sibling in reversed(proof):
            middle = start + _split(end - start)
            if index < middle:
                self._known[middle, end], end = sibling, middle
            else:
                self._known[start, middle], start = sibling, middle
        self.sizes = sorted(end for _, end in self._known)

    def _hash(self, start: int, end: int) -> bytes:
        if (start, end) in self._known:
            return self._known[start, end]
        middle = start + _split(end - start)
        return _node(self._hash(start, middle), self._hash(middle, end))


def includes(root: bytes, size: int, index: int, leaf: bytes, proof: Sequence[bytes]) -> bool:
    if not 0 <= index < size or len(leaf) != HASH_SIZE:
        return False
    climbed = _climb(index, size - 1, leaf, proof)
    return climbed is not None and climbed[1] == root


def extends(old_root: bytes, old_size: int, root: bytes, size: int, proof: Sequence[bytes]) -> bool:
    """Whether the old tree is the start of the new one. An empty tree proves nothing, so it is refused."""
    if not 0 < old_size <= size:
        return False
    if old_size == size:
        return not proof and old_root == root
    if not proof:
        return False
    path = [old_root, *proof] if old_size.bit_count() == 1 else proof
    index, last = old_size - 1, size - 1
    while index & 1:
        index, last = index >> 1, last >> 1
    return _climb(index, last, path[0], path[1:]) == (old_root, root)


def _climb(index: int, last: int, start: bytes, path: Sequence[bytes]) -> tuple[bytes, bytes] | None:
    """The roots of the tree that ends at `start` and of the whole tree, if the path has the right length."""
    partial = whole = start
    for sibling in path:
        if last == 0 or len(sibling) != HASH_SIZE:
            return None
        if index & 1 or index == last:
            partial, whole = _node(sibling, partial), _node(sibling, whole)
            while index and not index & 1:
                index, last = index >> 1, last >> 1
        else:
            whole = _node(whole, sibling)
        index, last = index >> 1, last >> 1
    return (partial, whole) if last == 0 else None
