"""The conditional search space: shared parameters, and each model's own."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from tuning.studies.dimensions import Choice, Dimension, Range, parse_dimension
from vhaf.data.episodes import EpisodeShape
from vhaf.encoder.encoder import BERT_BASE
from vhaf.errors import InputError
from vhaf.models.config import Config, usual_prefix
from vhaf.settings import Settings, unknown

# Only the values that the space allows for these have been fetched and checked.
_BOUND_TO_MODELS = ("encoder", "mlm", "frozen_layers", "max_tokens")


def model_sections(written: Any, config: type[Config]) -> dict[str, Any]:
    """`model` may be one name, a list of names, or a section for each."""
    if not isinstance(written, dict):
        written = dict.fromkeys(map(str, written if isinstance(written, list) else [written]))
    if not written:
        raise InputError(f"space.model: name at least one of {', '.join(config.heads)}")
    for model in written:
        try:
            config.head_class(model)
        except InputError as error:
            raise InputError(f"space.model: {error}") from None
    return {model: {} if section is None else section for model, section in written.items()}


def _parse_section(
    section: Any, owners: list[type[Settings]], where: str, heads: Mapping[str, Any]
) -> dict[str, Dimension]:
    if not isinstance(section, dict):
        raise InputError(f"{where}: expected parameters and their values, not {section!r}")
    owner_of = {name: owner for owner in owners for name in owner.names()}
    parsed: dict[str, Dimension] = {}
    for name, written in section.items():
        if name not in owner_of:
            if models := [model for model, head in heads.items() if name in head.Params.names()]:
                places = " or ".join(f"space.model.{model}" for model in models[:2])
                raise InputError(f"{where}.{name}: this parameter belongs under {places}")
            raise InputError(f"{where}: {unknown('parameter', name, owner_of)}")
        dimension = parse_dimension(written, f"{where}.{name}")
        values = [
            owner_of[name].parse({name: value}, where).model_dump()[name] for value in dimension.extremes()
        ]
        if isinstance(dimension, Choice):
            dimension = Choice(tuple(dict.fromkeys(values)))
        elif isinstance(values[0], bool):
            raise InputError(f"{where}.{name}: give true, false or [true, false]")
        elif isinstance(values[0], int) and dimension.scale != "int":
            raise InputError(f"{where}.{name}: takes whole numbers; write {{int: {values}}} or a list")
        else:
            dimension = Range(
                dimension.scale, *(dimension.extremes() if dimension.scale == "int" else values)
            )
        parsed[name] = dimension
    return parsed


@dataclass(frozen=True)
class Space:
    """A parameter that the space leaves out has its paper's value or, on own classes, the task's default."""

    shared: dict[str, Dimension]
    models: dict[str, dict[str, Dimension]]
    config: type[Config]

    @classmethod
    def parse(cls, written: Mapping[str, Any], config: type[Config]) -> Self:
        shared = {name: value for name, value in written.items() if name != "model"}
        return cls(
            _parse_section(shared, [config.Common], "space", config.heads),
            {
                model: _parse_section(
                    section, [config.Common, config.heads[model].Params], f"space.model.{model}", config.heads
                )
                for model, section in model_sections(
                    written.get("model", config.usual_models), config
                ).items()
            },
            config,
        )

    def written(self) -> dict[str, Any]:
        def plain(section: dict[str, Dimension]) -> dict[str, Any]:
            return {name: dimension.written() for name, dimension in section.items()}

        return plain(self.shared) | {"model": {model: plain(own) for model, own in self.models.items()}}

    def dimensions(self, model: str) -> dict[str, Dimension]:
        return self.shared | self.models[model]

    def searched(self, model: str) -> dict[str, Dimension]:
        return {name: found for name, found in self.dimensions(model).items() if len(found.extremes()) > 1}

    def extremes(self, model: str, name: str, shape: EpisodeShape) -> tuple[Any, ...]:
        """Every choice of a parameter, or both ends of its range."""
        if dimension := self.dimensions(model).get(name):
            return dimension.extremes()
        return (self.paper_values(model, shape)[name],)

    def threshold_params(self, model: str) -> tuple[str, ...]:
        return self.config.heads[model].threshold_params

    def paper_values(self, model: str, shape: EpisodeShape) -> dict[str, Any]:
        return self.config.usual_params(model, shape.ways, shape.shots)

    def first_encoder(self, model: str, shape: EpisodeShape) -> str:
        """On episodes the paper's, if the space has it. Else the first that it lists."""
        names, usual = self.extremes(model, "encoder", shape), self.paper_values(model, shape)["encoder"]
        return usual if usual == BERT_BASE and usual in names else names[0]

    def usual_frozen_layers(self, depth: int) -> int:
        return int(self.config.frozen_share * depth)

    def paper_setting(self, model: str, shape: EpisodeShape, depths: Mapping[str, int]) -> dict[str, Any]:
        """What the study fixes, and the paper's value, in range or not, of all that it searches."""
        paper = self.paper_values(model, shape)
        chosen = {name: paper[name] for name in self.searched(model) if name not in _BOUND_TO_MODELS}
        return self.complete(model, chosen, shape, depths)

    def nearest(
        self, params: Mapping[str, Any], shape: EpisodeShape, depths: Mapping[str, int]
    ) -> dict[str, Any]:
        """The configuration of this space that is most like one from another."""
        dimensions = self.dimensions(params["model"])
        chosen = {name: found.nearest(params[name]) for name, found in dimensions.items() if name in params}
        return self.complete(params["model"], chosen, shape, depths)

    def complete(
        self, model: str, chosen: Mapping[str, Any], shape: EpisodeShape, depths: Mapping[str, int]
    ) -> dict[str, Any]:
        """A whole configuration: `chosen`, and for the rest the paper's values or the nearest allowed."""
        dimensions = self.dimensions(model)

        def settle(name: str, paper: Any) -> Any:
            return chosen.get(name, dimensions[name].nearest(paper) if name in dimensions else paper)

        paper = self.paper_values(model, shape)
        depth = depths[encoder := chosen.get("encoder", self.first_encoder(model, shape))]
        paper |= {
            "encoder": encoder,
            "frozen_layers": self.usual_frozen_layers(depth),
            "prefix": usual_prefix(encoder),
        }
        params = {name: settle(name, value) for name, value in paper.items()}
        return self.config.from_params(
            params | {"frozen_layers": min(params["frozen_layers"], depth)}
        ).params()

    def fitted_to_encoder(
        self, model: str, drawn: Mapping[str, Any], depths: Mapping[str, int]
    ) -> dict[str, Any]:
        """Where `frozen_layers` reaches past this encoder, it counts the deepest one's, and is scaled."""
        searched = self.searched(model)
        if "encoder" in searched and "frozen_layers" in searched:
            depth, deepest = (
                depths[drawn["encoder"]],
                max(depths[name] for name in searched["encoder"].extremes()),
            )
            if max(searched["frozen_layers"].extremes()) > depth:
                return {**drawn, "frozen_layers": drawn["frozen_layers"] * depth // deepest}
        return dict(drawn)
