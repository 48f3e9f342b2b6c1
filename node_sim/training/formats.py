"""Each signal's format. What the scenario leaves open follows from word_bits and the range."""

from node_sim.nodes.config import Options, QFormat
from node_sim.nodes.roles import READING_WHOLE_BITS, ROLES
from node_sim.nodes.terms import CODE_FRAC, Feature, Overflow, Role, Rounding, Shape
from node_sim.scenario import Arithmetic, Format
from node_sim.training.teaching import Teaching

WEIGHT_WHOLE_BITS = 5  # weights reach 16 nats
_MOST_COUNTER_BITS = 28


def options_for(arithmetic: Arithmetic, teaching: Teaching, inputs: int, adc_bits: int) -> Options:
    def chosen(wanted: Format, whole_bits: int, most_frac: int) -> QFormat:
        bits = wanted.bits or arithmetic.word_bits
        frac = max(min(bits - whole_bits, most_frac), 0)
        return QFormat(bits, frac if wanted.frac is None else wanted.frac)

    role, features = ROLES[teaching.role], teaching.features
    weight = chosen(arithmetic.weight, WEIGHT_WHOLE_BITS, teaching.weight_frac)
    threshold = chosen(arithmetic.threshold, role.threshold_whole_bits, 31)
    if teaching.role == Role.BAYES_CENTRE and Feature.HEEDS_PIVOTS not in features:
        threshold = threshold._replace(frac=0)  # it is worked out, and takes no steps
    rounding = Rounding[arithmetic.rounding.upper().replace("-", "_")]
    machine_word = 16 if arithmetic.word_bits <= 16 else 32
    residue_bits = {
        Rounding.CARRY: arithmetic.residue_bits or arithmetic.word_bits,
        Rounding.STOCHASTIC: machine_word,
    }
    options = Options(
        role=teaching.role,
        inputs=inputs,
        features=features | Feature.FLOATING_STEP * (arithmetic.step.frac is None),
        sides=teaching.sides,
        shape=Shape[teaching.shape.upper()],
        rounding=rounding,
        overflow=Overflow[arithmetic.overflow.upper()],
        counter_bits=min(arithmetic.counter_bits or machine_word, _MOST_COUNTER_BITS),
        residue_bits=residue_bits.get(rounding, 0),
        code_bits=adc_bits,
        rows=0,
        observation=chosen(arithmetic.observation, READING_WHOLE_BITS, CODE_FRAC),
        threshold=role.threshold_format(threshold, weight, inputs),
        step=chosen(arithmetic.step, 1, 31),
        probability=chosen(arithmetic.probability, 1, 30),
        weight=weight,
    )
    reading_frac = min(options.observation.frac, options.reading.frac)
    return options._replace(code_bits=min(adc_bits, reading_frac + READING_WHOLE_BITS))
