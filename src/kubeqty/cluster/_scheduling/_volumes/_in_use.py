"""A ReadWriteOncePod claim serves one pod in the whole cluster, as does a template's volumeName."""

from kubeqty.cluster._scheduling._filter import Filter
from kubeqty.cluster._scheduling._question import Question
from kubeqty.cluster._scheduling._refusals import Reason, Refusal
from kubeqty.cluster._scheduling._user_limit import UserLimit
from kubeqty.cluster._scheduling._volumes._claims import CLAIM_USERS, VolumeClaim


def volume_in_use(question: Question, claims: list[VolumeClaim]) -> list[Filter]:
    filters: list[Filter] = []
    for wanted in claims:
        if wanted.is_own and wanted.volume:
            words = f"each pod's claim {wanted.name} names one volume, {wanted.claim.volume_name}"
        elif not wanted.is_own and "ReadWriteOncePod" in wanted.claim.access_modes:
            words = f"another pod uses the claim {wanted.name}, which is ReadWriteOncePod"
        else:
            continue
        users = sum(question.simulation.users_of(CLAIM_USERS, wanted.key).values())
        refusal = Refusal(Reason.VOLUME_IN_USE, words, is_mendable=True)
        filters.append(UserLimit(CLAIM_USERS, wanted.key, 1 - users, refusal))
    return filters
